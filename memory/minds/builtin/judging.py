"""How a new claim bears on an old one. Where that is not clear there is no verdict, and both stay."""

from collections.abc import Mapping

from gieok.memory.minds.builtin.claims import Claim
from gieok.memory.minds.builtin.lexicon import Traits, traits
from gieok.memory.proposals import Relation

# For these, any new value for the same named thing replaces the old; for others, only a new figure does.
_ONE_FOR_EACH_NAME = ("favourite", "provider", "whereabouts")
_HABITS = ("smoking", "alcohol")
_WHOLE_HABITS = {"alcohol", "술", "smoke", "담배"}


def relations(new: Claim, olds: Mapping[str, Claim]) -> dict[str, Relation]:
    """By memory. A change that does not say what has changed concerns the one memory that it could."""
    found = {memory: verdict for memory, old in olds.items() if (verdict := relation(new, old))}
    if found or new.things or new.attribute is None:
        return found
    possible = [memory for memory, old in olds.items() if _could_be_meant(new, old)]
    return {possible[0]: "retract" if new.ended else "update"} if len(possible) == 1 else {}


def _could_be_meant(new: Claim, old: Claim) -> bool:
    if (new.subject, new.attribute) != (old.subject, old.attribute) or old.ended or old.attribute == "allergy":
        return False
    if new.ended:
        return not old.negative
    return new.changed and not new.additive and bool(_sorts(new.figures) & _sorts(old.figures))


def _sorts(figures: frozenset[str]) -> set[str]:
    """A new weekday replaces a weekday, and not an amount."""
    return {
        "number" if each.isdigit() else "weekday" if each.endswith(("day", "요일")) else "month" for each in figures
    }


def relation(new: Claim, old: Claim, *, together: bool = False) -> Relation | None:
    """`together` is for two clauses of one message, which add to each other unless the second tells of a change."""
    if new.subject != old.subject or (new.scope != old.scope and not new.retracts):
        return None
    if "experience" in (new.kind, old.kind):
        return "same" if (new.kind, new.outcome, new.values) == (old.kind, old.outcome, old.values) else None
    if _tells_of_replacement(new, old) or _switches_to_rival(new, old):
        return "update"
    if new.lifts and (old.negative or old.attribute == "allergy") and new.things & old.things:
        return "retract" if new.ended else "update"
    if not _may_concern(new, old):
        return None
    if new.rejected & old.values and not old.negative:
        return "update"
    if new.negative != old.negative or (new.retracts and (old.kind == "rule" or new.attribute == "dislike")):
        return _reversal(new, old)
    if agreement := _agreement(new, old):
        return agreement
    if new.additive or new.negative or new.kind != old.kind or (together and not new.changed):
        return None
    return _new_value(new, old)


def _tells_of_replacement(new: Claim, old: Claim) -> bool:
    """ "Finance moved the deadline to the 10th" names the very thing to which the old one gave a value."""
    if not new.replaces or new.negative or new.kind != old.kind or new.values <= old.values:
        return False
    if old.things and old.things <= new.things and _sorts(new.figures) & _sorts(old.figures):
        return new.figures != old.figures and not _is_narrower(new, old)
    if traits(old.attribute).values == "many" and old.attribute is not None:
        return False
    return bool(old.slot) and old.slot <= new.values and old.slot < old.values and not _is_narrower(new, old)


def _switches_to_rival(new: Claim, old: Claim) -> bool:
    in_use = traits(old.attribute).family == "tools" or old.attribute in ("commute", None)
    is_switch = (in_use and new.changed) or new.attribute == old.attribute == "units"
    is_plain = not (new.additive or new.negative or old.negative)
    return is_switch and is_plain and bool(new.rivalries & old.rivalries) and not old.values <= new.values


def _is_narrower(new: Claim, old: Claim) -> bool:
    """ "The design meeting moved" need not be about "the meeting"."""
    return bool(old.slot) and old.slot < new.slot


def _may_concern(new: Claim, old: Claim) -> bool:
    """Liking Leeds is not living there, giving up peanuts ends no allergy, and to quit a café is not to quit coffee."""
    ours, theirs = traits(new.attribute), traits(old.attribute)
    if new.attribute == old.attribute or new.kind == old.kind == "rule":
        return True
    if ours.family is not None and ours.family == theirs.family:
        return True
    if old.attribute == "allergy":
        return False
    # "그만뒀어" is said of jobs and hobbies alike, so what a retraction names counts for more than its attribute.
    if new.retracts and new.things and new.things <= old.things and not _is_central(theirs):
        return True
    if new.attribute is None or old.attribute is None:
        known = ours if old.attribute is None else theirs
        return not _is_central(known) or new.ended or bool(new.rejected)
    return (new.ended or bool(new.rejected)) and not _is_central(ours) and not _is_central(theirs)


def _is_central(known: Traits) -> bool:
    """A name, home or job, whose words turn up in many unrelated facts."""
    return known.importance >= 0.8 and known.family != "taste"


def _reversal(new: Claim, old: Claim) -> Relation | None:
    """One affirms and the other denies: is it the same thing?"""
    shared = new.values & old.values
    one_value = new.attribute == old.attribute and traits(old.attribute).values in ("one", "mostly one")
    # "I sold my car" names no value, and needs none.
    names_nothing = not new.things - _WHOLE_HABITS
    is_habit = new.attribute == old.attribute and old.attribute in _HABITS
    is_wholesale = (is_habit and (names_nothing or old.attribute == "smoking")) or (
        one_value and new.ended and names_nothing
    )
    covers_old = bool(shared) and shared == old.values
    covers_new = bool(shared) and shared == new.values and (new.ended or new.changed or len(old.values) <= 2)
    if covers_old and not (new.ended or new.changed or new.attribute in ("like", "dislike")):
        # "No coffee after six" leaves "I like coffee" standing.
        covers_old = len(new.values) <= len(old.values) + 1 and not new.figures
    is_close = bool(shared) and (new.ended or new.changed) and 2 * len(shared) >= min(len(new.values), len(old.values))
    is_named = new.ended and bool(new.things & old.things) and new.attribute == old.attribute
    if is_wholesale or covers_old or covers_new or is_close or is_named:
        return "retract" if new.ended else "update"
    return None


def _agreement(new: Claim, old: Claim) -> Relation | None:
    is_habit = new.attribute == old.attribute and old.attribute in _HABITS
    if new.values == old.values or (is_habit and new.values - _WHOLE_HABITS == old.values - _WHOLE_HABITS):
        return "same" if new.values or new.attribute == old.attribute is not None else None
    if new.attribute != old.attribute or not (new.values and old.values) or old.rejected & new.values:
        return None
    if new.values < old.values:
        return "update" if new.changed else "same"
    # The new one says all that the old one does, so nothing is lost by replacing it.
    adds_little = old.values < new.values and len(new.values - old.values) <= 3
    return "update" if adds_little and new.attribute is not None else None


def _new_value(new: Claim, old: Claim) -> Relation | None:
    known = traits(new.attribute or old.attribute)
    if new.attribute != old.attribute and new.names_workplace and old.names_workplace:
        return "update" if new.changed and new.values and not new.values & old.values else None
    if new.attribute == old.attribute and known.values in ("one", "mostly one"):
        if not new.values:
            return None
        if new.changed:
            return "update"
        if new.values & old.values and new.figures == old.figures:
            return "update" if _mostly_shared(new, old) else None
        return "update" if known.values == "one" else "conflict"
    if known.values != "named" and not (new.attribute is None and old.attribute is None):
        return None
    has_new_figure = new.changed and bool(new.figures and old.figures) and new.figures != old.figures
    has_new_time = new.changed and new.attribute == old.attribute == "routine" and bool(old.things & new.things)
    if (new.replaces or has_new_figure or has_new_time) and _mostly_shared(new, old):
        return "update"
    if _same_thing(new, old) and (
        (new.figures and old.figures) or {new.attribute, old.attribute} & {*_ONE_FOR_EACH_NAME}
    ):
        if new.figures and new.figures == old.figures:
            return None
        return "update" if new.changed or known.changeable or new.attribute == "favourite" else "conflict"
    return None


def _mostly_shared(new: Claim, old: Claim) -> bool:
    """Whether the two differ in little but the value that was replaced."""
    if new.slot and old.slot and not (new.slot <= old.values or old.slot <= new.slot):
        return False
    ours, theirs = ({word for word in claim.values if not word[0].isdigit()} for claim in (new, old))
    return bool(ours & theirs) and 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def _same_thing(new: Claim, old: Claim) -> bool:
    if new.slot and new.slot == old.slot:
        return True
    # A change is often told in fewer words than the first statement took.
    return new.changed and bool(new.slot) and new.slot <= old.values
