"""Until service.py builds the parts itself."""

from bot.chat.cards import Cards
from bot.chat.router import Router


def install_why(router: Router, _runtime: object, _remedies: object, cards: Cards) -> None:
    router.add(cards.asking.commands, {})
