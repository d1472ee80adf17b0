import os
import shutil
from collections import Counter

import pytest
from chaos import play_round
from sandbox import SHELLS

INSTALLED = [shell for shell in SHELLS if shutil.which(shell)]


@pytest.mark.parametrize("seed", [1, 3])
def test_a_few_rounds(box, seed):
    totals = sum((play_round(box, seed, number, INSTALLED) for number in range(4)), Counter())
    assert totals["lines shown"] > 0


@pytest.mark.opt_in
@pytest.mark.skipif("MW_CHAOS_ROUNDS" not in os.environ, reason="set MW_CHAOS_ROUNDS to run it")
def test_many_rounds(box):
    seed, rounds = os.environ.get("MW_CHAOS_SEED", "0"), int(os.environ["MW_CHAOS_ROUNDS"])
    totals = sum((play_round(box, seed, number, INSTALLED) for number in range(rounds)), Counter())
    print(*(f"{name}: {count}" for name, count in sorted(totals.items())), sep="\n")
    assert totals["rounds"] == rounds
