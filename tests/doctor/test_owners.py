"""Each kind of file belongs to one check."""

import pytest

from celestea_cli.apps.base import Check, adapter_of
from celestea_cli.doctor.run import owners_by_kind
from celestea_cli.manifest.spec import load_manifest


def test_two_checks_may_not_claim_one_kind_of_file():
    with pytest.raises(ValueError, match=r"both list and tuple claim app\.log"):
        owners_by_kind([Check(list, ("app.log",)), Check(tuple, ("app.config", "app.log"))])


@pytest.mark.parametrize("app", load_manifest().apps, ids=lambda app: app.id)
def test_an_apps_checks_claim_its_own_kinds_once(app):
    owners = owners_by_kind(adapter_of(app).declared("checks", Check))
    assert owners
    assert owners.keys() <= {file.id for file in app.files}
