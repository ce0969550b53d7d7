from gieok import Turn

RECIPE = "Toast the arborio rice, then ladle in warm saffron stock."


def test_the_preview_shows_all_with_reasons_and_what_is_offered_can_be_added(gieok, mina):
    long = "walrus " * 100 + "tusk"
    mina.record("s1", [Turn("user", long), Turn("assistant", RECIPE), *[Turn("user", "more")] * 50])
    [alike] = mina.record("s2", [Turn("assistant", f"Soup is quick. {RECIPE}")])

    declined = gieok("forget", "--session", "s1", stdin="no").out
    assert f"{long}  (said in that conversation)" in declined
    assert declined.count("said in that conversation") == 52
    [offered] = gieok("forget", "--session", "s1", "--dry-run", "--json").json["similar"]
    assert (offered["id"], offered["reason"], offered["why"]) == (alike.id, "alike", "only alike")

    erased = " ".join(gieok("forget", "--session", "s1", "--also", alike.id, "--yes").out.split()).replace(":", "")
    assert "Erased 52 messages Trimmed 1 message" in erased
    assert [turn.text for turn in mina.transcript("s2")] == ["Soup is quick."]
