"""What common given names say of a person: their sex, and which name they are short for."""

from collections import defaultdict

_MEN = """
    adam alan albert alexander alex alfred andrew arthur benjamin bernard brian carl charles
    christopher daniel david dennis donald douglas edmund edward eric francis frank frederick
    gabriel gary geoffrey george gerald gilbert gregory harold harry henry herbert hugh ian isaac
    jack jacob james jason jeffrey joe john jonathan joseph joshua keith kenneth kevin lawrence
    leonard lewis louis luke mark martin matthew michael nathan nicholas oliver patrick paul peter
    philip ralph raymond richard robert roger ronald samuel simon stephen steven thomas timothy tom
    victor walter william ahmed ali antonio carlos hans ivan jan jose juan luca luis marco mohammed
    muhammad omar pierre
"""
_WOMEN = """
    abigail agnes alice alison amy ann anne beatrice betty bridget carol caroline catherine
    charlotte christine claire deborah dorothy edith eleanor elizabeth ellen emily esther ethel
    frances grace hannah harriet heather helen ingrid irene isabel jane janet jennifer joan judith
    julie karen kate katherine kathleen louise lucy mabel margaret marie marion mary megan michelle
    miriam molly nancy nicole rachel rose ruth sally sarah sharon sophie stephanie susan wendy
"""
_SHORT_FORMS = """
    robert bob bobby robbie, william bill billy willie, richard dick rick ricky, james jim jimmy
    jamie, john jack johnny, joseph joe joey, thomas tom tommy, edward ted ned eddie, charles
    charlie chuck, henry harry hank, michael mike mick, david dave, anthony tony, andrew andy drew,
    daniel danny, stephen steve, nicholas nick, lawrence larry, frederick freddie, samuel sammy,
    elizabeth liz lizzie lizzy beth betty betsy, margaret maggie meg peggy, katherine kate katie
    kathy kitty, catherine kate cathy kitty, susan sue susie, jennifer jenny, rebecca becky,
    patricia patty trish, deborah debbie, victoria vicky, mary molly polly, sarah sally
"""
MAN, WOMAN = "man", "woman"
_SEXES = dict.fromkeys(_MEN.split(), MAN) | dict.fromkeys(_WOMEN.split(), WOMAN)
_WOMENS_ENDINGS = ("ia", "na", "ella", "ette", "line", "dra", "sa", "tha")
_FORMAL = defaultdict[str, list[str]](list)
for _formal, *_short in map(str.split, _SHORT_FORMS.split(",")):
    for _name in _short:
        _FORMAL[_name].append(_formal)


def sex_of(given_name: str) -> str:
    """MAN, WOMAN, or "" if the name does not say."""
    return _SEXES.get(given_name) or (WOMAN if given_name.endswith(_WOMENS_ENDINGS) else "")


def formal_forms(given_name: str) -> list[str]:
    return _FORMAL.get(given_name, [])
