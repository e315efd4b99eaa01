import planted


def test_personas_and_the_parent_reach_the_words_of_a_causal_model():
    assert planted.untrained_causal_share("qwen3") >= 0.9
