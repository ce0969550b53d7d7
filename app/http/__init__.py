"""Gieok over HTTP: the REST routes, and the server that puts the graph and the owner's page beside them."""
