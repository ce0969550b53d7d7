"""The English words around a date: what joins it, bounds it, and tells its tense."""

from gieok.memory.language.periods.grammar import Grammar

ENGLISH = Grammar(
    script="[a-z]",
    joins=r"(?:['’]s)?,?[ -]?(?:(?:of|in|on) )?(?:the )?",
    through=r" (?:to|through|thru|until|till|up to|up until) (?:the )?",
    also=r",? (?:and|or|&) (?:on |in )?(?:the )?",
    before_date=(
        r"\b(?:(?P<habit>every(?: other)?|each|per|any)|(?P<since>(?:ever )?since|starting(?: from| in| on)?)"
        r"|(?P<after>after)|(?P<until>(?:up )?until|till|up to)|(?P<before>before|prior to|(?:older|earlier) than)"
        r"|(?:back |sometime )?(?:in|on|during|from|between|over|around|about|at|within|throughout|for|of)|the)"
        r" (?:the )?$"
    ),
    after_date=(
        r"(?P<since> onwards?| (?:to|until|till|and) now)|(?P<habit> (?:of )?(?:every|each) (?:year|month|week))"
        r"|['’]s\b| (?:morning|afternoon|evening|night)\b"
    ),
    past=(
        r"\b(?:did|didn['’]t|was|were|had|been|ago|said|told|went|got|made|met|saw|bought|took|gave|came|left|wrote"
        r"|ate|spoke|sent|began|ran|found|lost|won|paid|spent|thought|brought|so far|earlier|have (?:we|i|you)"
        r"|(?<!\bam )(?<!\bis )(?<!\bare )(?<!\bbe )(?<!['’]m )(?<!getting )(?!need|hundred|speed|feed)[a-z]{2,20}ed"
        r")\b"
    ),
    future=(
        r"\b(?:will|won['’]t|shall|should|going to|gonna|plan(?:ning)?|upcoming|due|remind me (?:to|on|in|at)"
        r"|need to|have to|want to|let['’]s|(?:re)?scheduled?|book(?:ed)?|planned|postponed|decided|promised|excited"
        r"|(?:am|is|are) [a-z]{2,20}ing)\b"
        r"|['’]ll\b|['’](?:m|re) [a-z]{2,20}ing\b"
    ),
    present=r"\b(?:is|are|am|do|does|can|have|feel|recommend|suggest|love|like|hate)\b|(?:what|how|it|i)['’][sm]\b",
    talk=r"\b(?:conversations?|chats?|discussions?|recap|notes|messages|history|remember|recall|summari[sz]e)\b",
    wording=(
        r"\b(?:synonyms?|antonyms?|translate|spell|pronounce|rhymes?|lyrics|chords|idiom|poem|haiku|how many days)\b"
    ),
    timeless=(
        r"\b(?:every|usually|always|often|normally|used to|born|birthday|anniversary|married|as a (?:kid|child))\b"
    ),
    idioms=(
        r"\b(?:born|like it was|as if it were) yesterday|yesterday['’]s news|like there['’]s no tomorrow"
        r"|\b(?:usa today|today show|last week tonight|saturday night live|sunday (?:roast|school|times)|taco tuesday"
        r"|(?:black|casual|good) friday|cyber monday|weekend (?:warrior|bag)|the (?:last|next) (?:day|night) (?=[iw]))"
        r"|\bthe (?:last|next) (?:month|year) of (?!\d|last|this|next|the year)"
        r"|\bfriday the 13th(?! of)|\b(?:the|a) march (?:on|of|for|to|against)\b"
        # A capital in mid-sentence makes it a title.
        r"|(?-i:(?<=[a-z] )(?:Yesterday|Tomorrow|Today|Tonight|Last (?:Night|Christmas|Summer))\b)"
    ),
)
