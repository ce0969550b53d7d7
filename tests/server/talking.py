"""A conversation through `langgraph_sdk`."""


class Talk:
    def __init__(self, client, **options):
        self.client, self.options = client, options
        self.thread = client.threads.create()["thread_id"]

    def stream(self, given, **options):
        options = {"stream_mode": ["values", "messages-tuple"], **self.options, **options}
        return list(self.client.runs.stream(self.thread, "gieok", input=given, **options))

    def send(self, given, **options):
        """Returns the last values of the stream."""
        parts = self.stream(given, **options)
        assert not [part.data for part in parts if part.event == "error"]
        return [part.data for part in parts if part.event == "values"][-1]

    def say(self, text, **options):
        return self.send(saying(text), **options)

    @property
    def state(self):
        return self.client.threads.get_state(self.thread)


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def reply_in(values):
    return values["messages"][-1]["content"]


def tokens_in(parts):
    return [part.data[0]["content"] for part in parts if part.event == "messages" and part.data[0]["content"]]
