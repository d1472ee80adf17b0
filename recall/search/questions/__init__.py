"""Finding the conversation that answers a question, although no turn holds all of its words.

The stem index names a few dozen stretches. Their text is then scored as a whole, and turn by turn.
"""

from .answers import answers
from .wording import Question, is_question, question_of

__all__ = ["Question", "answers", "is_question", "question_of"]
