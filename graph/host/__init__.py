"""Gieok beside a host's own agent, tools and stores."""
