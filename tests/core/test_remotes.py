import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog.core.repository import address, find_checkout
from repositories import git, repository


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/acme/shop",
        "https://Example.com/Acme/Shop.git/",
        "http://www.example.com:8080/acme/shop.git",
        "https://me:p@ss:w0rd@example.com/acme/shop.git",
        "https://me:pa/ss@example.com/acme/shop.git",
        "https://me:pa#ss@example.com/acme/shop.git",
        "https://example.com/acme/shop.git?private_token=abc@def",
        "https://example.com/scm/acme/shop.git",
        "git@example.com:acme/shop.git",
        "example.com:/acme/shop",
        "ssh://git@ssh.example.com:443/acme/shop.git",
        "git+ssh://git@example.com/acme/shop",
        "git://example.com/acme/shop.git",
        "helper::https://token@example.com/acme/shop",
    ],
)
def test_every_way_to_reach_a_repository_has_one_address(url):
    assert address(url) == "example.com/acme/shop"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://acme@dev.azure.com/acme/web/_git/shop", "git@ssh.dev.azure.com:v3/acme/web/shop"),
        ("ssh://git@[2001:db8::1]:2222/acme/shop", "git@[2001:db8::1]:acme/shop.git"),
        ("git@example.com:2024/shop", "https://example.com/2024/shop"),
    ],
)
def test_unusual_hosts_agree_too(one, other):
    assert address(one) == address(other) and address(one).endswith("/shop")


@pytest.mark.parametrize("url", ["", "/srv/shop.git", "../a:b", "file:///srv/shop", r"C:\shop", "ext::ssh -i key host"])
def test_a_path_or_a_command_is_no_address(url):
    assert address(url) == ""


@given(st.text("abc:/@?#.[] "))
def test_any_text_has_an_address_or_none(text):
    assert "@" not in address(text) + address(f"https://{text}")


def test_a_short_form_is_spelled_out_as_git_does(tmp_path):
    shop = repository(tmp_path / "shop", "work:acme/shop", commit=False)
    git(shop, "config", "--global", "url.git@example.com:.insteadOf", "work:")
    assert find_checkout(shop).remote == "example.com/acme/shop"


def test_origin_counts_before_other_remotes_and_submodule_urls(tmp_path):
    shop = repository(tmp_path / "shop", commit=False)
    git(shop, "config", "submodule.lib.url", "https://example.com/acme/lib")
    git(shop, "remote", "add", "upstream", "https://example.com/acme/template")
    git(shop, "remote", "add", "origin", "https://example.com/acme/shop")
    config = shop / ".git/config"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert find_checkout(shop).remote == "example.com/acme/shop"
