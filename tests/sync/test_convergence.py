from hypothesis import given, settings

from machines import play, reapply, stories


@settings(max_examples=settings().max_examples // 5)
@given(stories)
def test_three_stores_agree_once_proposals_are_settled(story):
    play(story, lambda store, other: reapply(other, store))
