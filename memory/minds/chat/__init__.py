"""The mind that asks a chat model, and checks what comes back."""
