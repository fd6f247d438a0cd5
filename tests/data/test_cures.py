"""Each option that a refusal or a warning offers gives, once it is typed, the fit that it promises."""

import io
import re
import shlex

import numpy as np
import pytest

import gdrun

OPTION = r"""-s [\w.]+=(?:'[^']*'|[^\s']+?(?=[.,;]?(?:\s|$)))"""
BODY = "1,3\n2,5\n4,9\n7,16\n"
FLAGS = "x,k,y\n" + "".join(f"{n},{n % 2 + 1},{n * n}\n" for n in range(6))
NAMED = io.BytesIO()
np.savez(NAMED, speed=[1, 2, 4], way=[3, 5, 9])


def offers(message):
    """Options that stand side by side are one offer."""
    found = re.findall(rf"{OPTION}(?: {OPTION})*", message)
    return [shlex.split(offer)[1::2] for offer in found if "NAME" not in offer]


def outcome(summary):
    data = summary["data"]
    return f"{data['samples']}: {data['target']} ~ {' + '.join(data['features'])}"


# The content, any options given already, and what each offer must lead to.
REFUSALS = {
    "second table": ("x,y\n" + BODY + "\nu,v\n1,1\n2,7\n", [], ["4: y ~ x", "2: v ~ u"]),
    "wider, longer second table": (
        "x,y\n" + BODY + "\nt,u,v\n" + "1,1,2\n2,7,3\n" * 20,
        [],
        ["4: y ~ x", "40: v ~ t + u"],
    ),
    "second table with a title": ("x,y\n" + BODY + "\nBy year\nu,v\n1,1\n", [], ["4: y ~ x"]),
    "numbered title": (
        ("x,y\n" + BODY + "\nTable,2\nu,v\n1,1\n2,7\n").replace(",", " "),
        [],
        ["4: y ~ x", "2: v ~ u"],
    ),
    "second table with no header": ("x,y\n" + BODY + "\n" + "1,2,3\n" * 30, [], ["4: y ~ x"]),
    "second table of years": (
        "k,2020,2021\na,1,2\nb,2,7\nc,5,1\n\nj,2018,2019\nd,1,1\ne,2,5\n",
        [],
        ["3: 2021 ~ 2020", "2: 2019 ~ 2018"],
    ),
    "second table on a sheet": (
        [["x", "y"], [1, 3], [2, 5], [4, 8], [], ["u", "v"], [1, 1], [2, 7]],
        [],
        ["3: y ~ x", "2: v ~ u"],
    ),
    "joined files": (("x,y\n" + BODY) * 3, [], ["4: y ~ x", "12: y ~ x"]),
    "two joined files": (("x,y\n" + BODY) * 2, [], ["4: y ~ x", "8: y ~ x", "4: y ~ x"]),
    "cut-off last row": ("x,y\n" + BODY + "8\n", [], ["4: y ~ x"]),
    "stray words": ("x,z,y\n1,1,3\nlost,2,5\n4,7,9\n<5,1,1\n7,3,16\n", [], ["3: y ~ x + z", "5: y ~ z"]),
    "a further stray word": ("x,y\n" + BODY + "-1,1\nlost,2\n", ["data.missing=[-1]"], ["4: y ~ x"]),
    "words among few numbers": (
        FLAGS + "6,many,1\n",
        [],
        ["6: y ~ x + k", "7: y ~ x + k=2 + k=many", "7: y ~ x"],
    ),
    "infinity": ("x,y\n" + BODY + "inf,1\n", [], ["4: y ~ x"]),
    "bad date": ("d,y\n2024-01-01,1\n2024-02-30,2\n2024-03-01,5\n", [], ["2: y ~ d"]),
    "header that is nearly numbers": (
        "dose,10\n" + BODY,
        ["data.header=false"],
        ["4: x2 ~ x1", "4: 10 ~ dose"],
    ),
    "name in the first row": ("5,10\n" + BODY, ["data.target=10"], ["4: 10 ~ 5"]),
    "ambiguous comma": ("x;y\n1,650;1\n980;2\n", [], ["2: y ~ x"] * 2),
    "ambiguous date": ("d,y\n1/2/2020,1\n3/4/2020,5\n", [], ["2: y ~ d"] * 2),
    "duplicate names": ("x,x,y\n1,2,3\n2,1,5\n", [], ["2: y ~ x + x (2)"]),
    "pages of text": ("A line of text.\n" * 25 + "x,y\n" + BODY, [], ["4: y ~ x"]),
    "total": ("k,x,y\na,1,3\nb,2,5\nc,4,9\nTotal,7,17\nMean,2.33,5.67\n", [], ["3: y ~ x"]),
    "total among numbers": ("x,y\n" + BODY + "Total,33\n", [], ["4: y ~ x"]),
    "sums without a label": ("x,y\n" + BODY + ",33\n", [], ["4: y ~ x"]),
    "two labels last": ("x,z,k\n1,2,a\n2,1,b\n4,4,a\n3,5,b\n", [], ["4: k ~ x + z", "4: z ~ x + k=b"]),
    "text target": ("x,k\n1,a\n2,b\n4,a\n", ["data.target=k", "loss=mse"], ["3: k ~ x"]),
    "no complete row": ("x,z,y\n1,,2\n2,,3\n,3,4\n,4,6\n", [], ["4: y ~ x + z"]),
    "only a sparse feature": ("x,y\n1,2\n2,3\n,4\n,6\n,1\n", [], ["2: y ~ x"]),
    "unusual separator": ("x~y\n" + BODY.replace(",", "~"), [], ["4: y ~ x"]),
    "keys of another format": (
        [["x", "y"], [1, 3], [2, 5]],
        ["data.separator=;", "data.encoding=utf-8"],
        ["2: y ~ x"],
    ),
    "sums above other statistics": ("x,y\n" + BODY * 2 + "28,66\n3.5,8.25\n", [], ["8: y ~ x"]),
    "sums in the first row": (
        "k,x,y\nEngland,28,66\n" + "".join(f"t{at},{row}\n" for at, row in enumerate(BODY.split() * 2)),
        [],
        ["8: y ~ x"],
    ),
    "words in several columns": ("x,y\n" + BODY + "lost,1\n3,gone\n" + BODY, [], ["8: y ~ x"]),
    "details above the header": ("Station,12,45.5\nt,x,y\n1,1,3\n2,5,5\n4,2,9\n", [], ["3: y ~ t + x"]),
    "years of two digits": ("d,y\n20-01-03,1\n20-01-14,5\n20-02-27,2\n", [], ["3: y ~ d"] * 2),
    "rows in quotes": ('"x,y,z"\n"1,3.5,1"\n"2,5.5,2"\n"4,9.5,1"\n', [], []),
    "rows in one column of a sheet": ([["x,y,z"], ["1,3.5,1"], ["2,5.5,2"], ["4,9.5,1"]], [], []),
    "times in a file with no header": ("4,1:115\n5,1:130\n7,1:90\n", [], []),
    "aligned with tabs": (
        "floor area\tz\ty\n1\t\t1\t3\n2\t\t5\t5\n4\t\t2\t9\n",
        [],
        ["3: y ~ floor area + z"],
    ),
    "other variables": (NAMED.getvalue(), [], ["3: way ~ speed"]),
}
WARNINGS = {
    "mostly empty": ("x,z,y\n1,,3\n2,5,5\n4,,9\n7,6,1\n8,,2\n", ["5: y ~ x + z"]),
    "dates": ("x,d,y\n1,2024-01-01,3\n2,2024-01-09,5\n4,2024-03-01,2\n", ["3: y ~ x + d"]),
    "many labels": (
        "x,k,y\n" + "".join(f"{n},k{n % 21:02},{n % 5}\n" for n in range(42)),
        ["42: y ~ x + " + " + ".join(f"k=k{n:02}" for n in range(1, 21))],
    ),
    "numbers as labels": ("k,y\n" + "1,1\n2,3\n3+,2\n" * 2, ["6: y ~ k=2 + k=3+"]),
    "dropped rows": ("x,z,y\n1,,3\n2,5,5\n4,1,9\n7,6,1\n", ["4: y ~ x + z", "4: y ~ x"]),
    "a mark for missing": ("x,y\n" + BODY + "-999,4\n", ["4: y ~ x"]),
    "an id": ("id,x,y\n11,1,2\n17,2,5\n12,4,3\n", ["3: y ~ x"]),
    "points among commas": ("x;y\n1.250;0,5\n2.500;1,5\n", ["2: y ~ x"]),
    "classes": ("x,y\n1,0\n2,1\n3,0\n4,1\n", ["4: y ~ x"]),
    "a header that counts up": ("400,450,500\n1,5,3\n2,1,4\n", ["2: 500 ~ 400 + 450"]),
    "row names in any order": ("x y\n17 1 3\n5 2 5\n9 4 8\n", ["3: y ~ x"]),
    "a second block of numbers": ("x,y\n" + BODY * 2 + "\n\n" + BODY, ["8: y ~ x"]),
    "labels that differ in case": (
        "k,x,y\n" + "AA,1,1\nAa,2,3\naa,4,2\nAA,3,5\nAa,5,4\naa,6,6\n",
        ["6: y ~ k=Aa + k=aa + x"],
    ),
    "classes of a school": ("k,y\n" + "1A,1\n2A,3\n3A,2\n" * 2, ["6: y ~ k=2A + k=3A"]),
    "other sheets": ({"A": [["x", "y"], [1, 3], [2, 5]], "B b": [["u", "v"], [1, 1], [2, 7]]}, ["2: v ~ u"]),
}


@pytest.mark.parametrize(("content", "given", "outcomes"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_is_cured_by_each_of_its_offers(save, content, given, outcomes):
    path = save(content)
    with pytest.raises(gdrun.InputError) as refusal:
        gdrun.check(path, overrides=given)
    cured = [gdrun.check(path, overrides=[*given, *offer]) for offer in offers(str(refusal.value))]
    assert list(map(outcome, cured)) == outcomes


@pytest.mark.parametrize(("content", "outcomes"), WARNINGS.values(), ids=WARNINGS)
def test_a_warning_is_answered_by_each_of_its_offers(save, content, outcomes):
    path = save(content)
    (warning,) = filter(offers, gdrun.check(path)["warnings"])
    cured = [gdrun.check(path, overrides=offer) for offer in offers(warning)]
    assert list(map(outcome, cured)) == outcomes
    assert not any(warning in summary["warnings"] for summary in cured)


def test_a_last_column_of_several_labels_is_offered_beside_another_target(save):
    path = save("x,z,k\n" + "".join(f"{n},{n * n},{'abc'[n % 3]}\n" for n in range(6)))
    with pytest.raises(gdrun.InputError) as refusal:
        gdrun.check(path)
    classify, other = offers(str(refusal.value))
    assert classify == ["data.target=k"]
    assert outcome(gdrun.check(path, overrides=other)) == "6: z ~ x + k=b + k=c"
