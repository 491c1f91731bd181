"""What languages other than English need: their small words, and the forms of a word that English stemming misses."""

from os.path import commonprefix

from lorelog_projections.tokens import STOP_WORDS, stems, words

KIN_PREFIX = 5  # letters with which two forms of one word begin alike, at the least
_LONGEST_ENDING = 7

ARTICLES = frozenset("der die das ein eine le la les un une el los las una il lo gli um uma de het een".split())  # noqa: SIM905

# Those of each language, up to a semicolon. Words that deny, such as nicht and sans, carry meaning and are left out.
_SMALL_WORDS = """
der die das den dem des ein eine einen einem einer und oder aber ist sind war wird werden hat haben ich du er sie es wir
ihr mir mich dir uns mein unser wie was wer wo wann warum welche welcher welchen mit von zu zum zur für auf aus bei im
in an am um als auch so bitte kann kannst hier dass diese dieser dieses sich;
le la les l un une des du de d et ou mais est sont être a ont je j tu il elle on nous vous ils me te se mon ma mes notre
ce cette ces c que qu qui quoi quel quelle où quand comment pourquoi avec pour par dans sur en à au aux peux peut ici;
el la los las un una unos y o pero es son está están hay yo tú me te se mi mis su sus lo le nos que qué cómo como dónde
cuándo cuál quién con por para en de del a al este esta esto hago hace hacen puedes puedo aquí favor;
o a os as um uma e ou mas é são está estão tem eu você me se meu minha que como onde quando qual quem com por para em de
do da dos das no na nos nas ao este esta isso pode aqui favor;
il lo la i gli le un una e o ma è sono ha io tu mi ti si mio che cosa come dove quando quale chi con per in di del della
a al alla da dal nel nella su questo questa puoi qui;
de het een en of maar is zijn wordt worden heeft ik je jij we wij mijn dat dit die deze wat hoe waar wanneer welke wie
met voor van in op aan bij naar om te er kan kun hier;
i a ale lub jest są się ja ty my mi to ten ta te że co jak gdzie kiedy który czy z ze w we na do od dla po o proszę;
ve veya ama bir bu şu o ben sen biz ne nasıl nerede hangi için ile de da mi mı mu lütfen;
и а но или я ты мы вы он она они мне нас это этот этом эта что как где когда какой кто почему с со в во на по к у о из
за для от ли же бы есть был здесь пожалуйста
"""
_LANGUAGES = [frozenset(each.split()) for each in _SMALL_WORDS.split(";")]


def small_terms(text: str) -> set[str]:
    """The terms of its small words, if it is in one of these languages. In English, MIT and OS are names."""
    used = set(words(text))
    small = max((used & language for language in _LANGUAGES), key=len)
    own = small - STOP_WORDS
    if len(own) < (2 if is_plain(text) else 1) or len(small) <= len((used & STOP_WORDS) - small):
        return set()
    return {stem for word in own for stem in stems(word)}


def is_plain(text: str) -> bool:
    """Whether it has only the letters of English."""
    return text.isascii() or all(map(str.isascii, words(text)))


def are_kin(one: str, other: str) -> bool:
    """Whether two terms differ only in their endings, as Migration and Migrationen do."""
    shared, (short, long) = len(commonprefix([one, other])), sorted((len(one), len(other)))  # noqa: RUF071
    least = max(KIN_PREFIX, short if shared == KIN_PREFIX else short - 2, long - _LONGEST_ENDING)
    return shared >= least and (one + other).isalpha()
