import threading
from concurrent.futures import ThreadPoolExecutor

from gdrun.caching import BoundedCache


def test_a_thing_is_made_once_and_different_things_side_by_side():
    cache, made, both_making = BoundedCache(10, len), [], threading.Barrier(2, timeout=60)

    def get(key):
        def make():
            made.append(key)
            both_making.wait()
            return key.upper()

        return cache.get(key, make)

    with ThreadPoolExecutor(6) as pool:
        assert "".join(pool.map(get, "aabbab")) == "AABBAB"
    assert sorted(made) == ["a", "b"]


def test_the_least_recently_used_thing_goes_first():
    cache, made = BoundedCache(2, len), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or key)
    assert made == list("abcb")
