"""One Presidio recogniser per file. Every subclass of `base.Recogniser` in this folder is found and run."""
