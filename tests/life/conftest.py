import pytest

from tests.support.model import candidate, keeping


@pytest.fixture
def tell(model, chat, clock, mina):
    """Says something a day later in a session of its own, of which the model keeps one memory.

    `bears` gives the relation to each known memory by some of its words. `called` gives a subject's names and relation,
    and `same_as` an alias under which the model finds it among the known ones.
    """

    def masked(text):
        return text and mina.mask(text).text

    def say(message, text=None, *, quote=None, bears=(), called=None, same_as=None, **fields):
        def answer(request):
            known, subjects = request.data.get("known", []), request.data.get("subjects", [])
            bears_on = [
                {"known": row[0], "relation": relation}
                for words, relation in dict(bears).items()
                for row in known
                if masked(words) in row[-1]
            ]
            assert len(bears_on) == len(bears)
            number = next((row[0] for row in subjects if masked(same_as) in row[1:]), None)
            named = (
                [{"known": number, "names": list(map(masked, called[:-1])), "relation": called[-1]}] if called else []
            )
            given = {**fields, "subject": masked(fields.get("subject")), "bears_on": bears_on}
            return {**keeping(candidate(masked(quote or message), masked(text), **given)), "subjects": named}

        clock.advance(days=1)
        model.will("extract", answer)
        thread = chat()
        output = thread.say(message)
        thread.end()
        return output

    return say
