"""What is masked in a text, and what is left alone."""

import json
from urllib.parse import quote

import pytest

from celestea_cli.formats.masker import Masker

KEY = "deepseek-7c1e9b4a52d8f3066e2ab91c"
ODD = 'q8/Zk+3"w&é5Lm2x='
MASKER = Masker(frozenset({KEY, ODD}))


@pytest.mark.parametrize(
    "spelt",
    [
        KEY,
        KEY[:-9],
        KEY[-9:],
        KEY[11:-3],
        "".join(f"\\u{ord(letter):04x}" for letter in KEY),
        json.dumps(ODD)[1:-1].replace("/", "\\/"),
        json.dumps(json.dumps(ODD)[1:-1])[1:-1],
        quote(ODD, safe=""),
    ],
)
def test_a_known_key_is_masked_however_it_is_cut_or_spelt(spelt):
    assert MASKER.mask(f"see {spelt} and {spelt}") == "see [masked] and [masked]"


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD={}",
        "SERVICE_TOKEN_2='{}' run",
        "curl -H 'X-Api-Key: {}'",
        "Authorization: Basic {}",
        '{{"client_secret": "{}"}}',
        '{{\\"apiKey\\":\\"{}\\"}}',
        "https://example.com/?a=1&access_token={}&b=2",
        "redis://:{}@example.com",
        "run --api-key={}",
        "host=db password={} user=me",
    ],
)
@pytest.mark.parametrize("value", ["tangerine", "Zx81-k2p0q7"])
def test_a_value_is_masked_where_its_name_says_so(text, value):
    assert Masker().mask(text.format(value)) == text.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "deepseek-chat by deepseek-7",
        "/data/sk-learn_pipeline-1790000000.0/cli-main.jsonl",
        f"session 00{KEY[17:25]}00",
        "max_tokens=4096 sorted(rows, key=len) key=created_at",
        "token = read_token() password=args.password secret=secret api_key=os.environ['A']",
        "api_key_env=DEEPSEEK_API_KEY API_KEY=$OTHER API_KEY=lm-studio KEY_FILE=/etc/a.pem",
        '{"key": "0a1b2c3d4e5f6a7b", "idempotency_key": "0a1b2c3d4e5f6a7b"}',
        "The password: it is in the vault. Key: rotate it.",
    ],
)
def test_ids_names_and_code_are_left_alone(text):
    assert MASKER.mask(text) == text


def test_a_masker_does_not_show_its_secrets():
    assert KEY not in repr(MASKER)


@pytest.mark.parametrize("unit", ["0", "ab"])
def test_a_key_is_found_inside_a_long_run_of_its_own_characters(unit):
    key, run = f"q7Zk3x{unit * (14 // len(unit))}9fW2p", unit * 200_000
    assert Masker(frozenset({key})).mask_raw(f"{run}{key}{run}") == "[masked]" * 3
    assert Masker(frozenset({key})).mask(f"{run}{key}{run}") == f"{run}[masked]{run}"


@pytest.mark.parametrize(
    "line",
    [
        'api_key  =  "%s"',
        "API_KEY\t\t= %s",
        "password:   %s",
        "Authorization: bearer %s",
        "'secret' => '%s'",
        'token := "%s"',
        "apiKey: `%s`",
    ],
)
def test_a_named_value_is_masked_however_it_is_aligned_or_assigned(line):
    assert Masker().mask(line % "Zq8xL2mN9pR4tV7w") == line % "[masked]"


def test_private_keys_are_masked_from_their_first_line_to_their_last():
    key = "-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4\nMHcCAQEEIq8xL2mN9pR4tV7w\n-----END EC PRIVATE KEY-----"
    cut = key.rpartition("\n")[0]
    assert Masker().mask(f"({key}) ({cut}\n{key})") == "([masked]) ([masked][masked])"
