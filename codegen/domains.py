"""The families of dtypes that an operator can have as its domain."""

from dataclasses import dataclass

# The bits of argand::detail::Kind.
BOOL, INTEGER, REAL, COMPLEX = 1, 2, 4, 8
NO_ORDER = "has no order; take real(x) or abs(x) first"


@dataclass(frozen=True)
class Domain:
    """Kinds that are computed as they are, kinds converted first, and why the rest are refused."""

    name: str
    description: str
    computed: int
    converted: int = 0
    refusal: str = ""
    # The domain with the same dtypes, if this one differs from it only in its reason.
    variant_of: str = ""

    def mark(self, kind: int) -> str:
        """How the docs show a kind of dtype."""
        return "✓" if self.computed & kind else "→" if self.converted & kind else "–"


DOMAINS = {
    domain.name: domain
    for domain in (
        Domain("all", "every dtype", BOOL | INTEGER | REAL | COMPLEX),
        Domain(
            "numeric",
            "integer, real and complex",
            INTEGER | REAL | COMPLEX,
            refusal="has no arithmetic; cast it with astype first",
        ),
        Domain(
            "inexact",
            "real and complex; integers become the default float",
            REAL | COMPLEX,
            BOOL | INTEGER,
        ),
        Domain(
            "floating",
            "real; integers become the default float",
            REAL,
            BOOL | INTEGER,
            "has no meaning here: the function is defined on real numbers",
        ),
        Domain(
            "floating_so_far",
            "real; integers become the default float",
            REAL,
            BOOL | INTEGER,
            "is not supported: Argand computes this function for real numbers only",
            variant_of="floating",
        ),
        Domain("ordered", "bool, integer and real", BOOL | INTEGER | REAL, refusal=NO_ORDER),
        Domain(
            "ordered_numeric",
            "integer and real",
            INTEGER | REAL,
            refusal="has no meaning here: it takes ordered numbers, integer or real",
        ),
        Domain("integral", "bool and integer", BOOL | INTEGER, refusal="has no bits to operate on"),
        Domain("integer", "integer", INTEGER, refusal="has no meaning here: it takes integers"),
        Domain("logical", "every dtype, as its truth value", BOOL, INTEGER | REAL | COMPLEX),
        Domain(
            "complex", "complex", COMPLEX, refusal="has no meaning here: it takes complex numbers"
        ),
    )
}
