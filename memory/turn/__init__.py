"""One turn's steps, for the graph and the middleware alike: receive, brief, prompt, reply and learn.

Each step is a function that changes a `TurnState`.
"""
