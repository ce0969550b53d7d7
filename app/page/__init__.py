"""The owner's page: see what is kept and why, correct it, forget it, and take it elsewhere."""

from gieok.page.site import page_app

__all__ = ["page_app"]
