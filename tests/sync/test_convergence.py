from hypothesis import given, settings

from machines import carry, play, stories


@settings(max_examples=settings().max_examples // 5)
@given(stories)
def test_three_stores_agree_once_proposals_are_settled(story):
    play(story, lambda store, other: carry(other, store))
