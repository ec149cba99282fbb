import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.parsers import PARSERS, parse, seeds

AWKWARD = (
    [bytes([byte]) for byte in b'\n\r ,;"#-._:[](){}~*&\0\xff'] + b"1e308 -1e999 nan null true".split() + [b"9" * 20]
)
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(AWKWARD) | st.binary(max_size=3)), max_size=4
)


@pytest.mark.parametrize("name", PARSERS)
def test_the_inputs_that_the_edits_start_from_are_good(name):
    assert all(parse(name, seed) for seed in seeds(name))


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(choice=st.integers(0, 20), edits=EDITS)
def test_a_damaged_file_is_refused_or_gives_a_sound_result(name, choice, edits):
    data = seeds(name)[choice % len(seeds(name))]
    for share, removed, added in edits:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    parse(name, data)  # It checks the result, and lets every error but `InputError` through.
