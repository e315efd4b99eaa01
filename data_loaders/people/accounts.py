"""A platform's accounts: their names, which are apps, and the people who write through one."""

from hetermpc.data_loaders.reading import Reading


class Accounts:
    """Collects what an export says of each account id, until its speakers can be named."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}  # an account's names, in the order met
        self._is_app: dict[str, bool] = {}
        self._is_automatic: dict[str, bool] = {}
        self._behind: dict[str, set[str]] = {}  # a webhook -> an account for each name that it has written under

    def add(self, account: str, *names: str) -> None:
        """Record names of an account. An empty id, which is nobody's, is passed over."""
        if account:
            self._names.setdefault(account, {}).update(dict.fromkeys(names))

    def add_behind(self, webhook: str, name: str) -> str:
        """Return an account for one of the names that a bridge or a webhook writes under."""
        account = f"{webhook}/{name}"
        self.add(account, name)
        self._behind.setdefault(webhook, set()).add(account)
        return account

    def declare(self, account: str, is_app: bool) -> None:
        """Record whether the export says that the account is an app."""
        self._is_app[account] = is_app

    def count_message(self, account: str, is_automatic: bool) -> None:
        """An account that the export does not describe is an app if a program sent all its messages."""
        self._is_automatic[account] = is_automatic and self._is_automatic.get(account, True)

    def is_declared_app(self, account: str) -> bool:
        return self._is_app.get(account, False)

    def speakers(self, reading: Reading) -> dict[str, str]:
        """Name each account's speaker, and tell the build their other names and which of them are apps.

        A webhook with one name is an app. One with several is a bridge, whose names are people's.
        """
        speakers = reading.name_accounts(self._names)
        is_app = self._is_automatic | self._is_app
        apps = {account for account in speakers if is_app.get(account)}
        for webhook, accounts in self._behind.items():
            if len(accounts) == 1:
                apps |= accounts
                reading.aliases[speakers[min(accounts)]].add(webhook)
        reading.apps.update(speakers[account] for account in apps)
        return speakers
