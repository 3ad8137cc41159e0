"""What a model's validation shows, in plain words."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Answer: TypeAlias = Literal["yes", "not shown", "no"]

NOISE = "Its maps show noise: do not interpret them."


@dataclass(frozen=True)
class Finding:
    """The answer to one question about a model."""

    topic: str
    """"chance", "prevalence", "baseline" or "added_value"."""
    question: str
    answer: Answer
    """"not shown" where the estimate is better, but too uncertain to tell."""
    evidence: str
    """The numbers behind the answer, as a sentence."""

    def __str__(self) -> str:
        return f"{self.question} {self.answer.capitalize()}. {self.evidence}"


@dataclass(frozen=True)
class Verdict:
    """Whether a model beats chance, the prevalence and the best simple baseline."""

    headline: str
    findings: tuple[Finding, ...]

    @property
    def beats_chance(self) -> bool:
        """If not, the model's maps show noise."""
        return any(own.topic == "chance" and own.answer == "yes" for own in self.findings)

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"  {finding}" for finding in self.findings)])
