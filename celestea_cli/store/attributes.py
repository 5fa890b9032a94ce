"""Extended attributes, among which Linux keeps ACLs. Python reaches them on no other system."""

import errno
import os
import struct
import sys
from pathlib import Path

Attributes = tuple[tuple[str, str], ...]
"""Each name, with its value in hexadecimal."""

ACL = "system.posix_acl_access"

_DEFAULT_ACL = "system.posix_acl_default"
_ACLS = (ACL, _DEFAULT_ACL)
_GROUP, _MASK, _OTHERS = 0x04, 0x10, 0x20
_SIGNATURES = ("security.ima", "security.evm")  # They vouch for the old bytes and the old inode.
_NOT_OURS_TO_SET = (errno.ENOTSUP, errno.EPERM, errno.EACCES)


def attributes_of(path: Path) -> Attributes:
    if sys.platform != "linux":
        return ()
    try:
        names = sorted(os.listxattr(path))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return ()
    return tuple((name, os.getxattr(path, name).hex()) for name in names if name not in _SIGNATURES)


def acl_of(path: Path) -> Attributes:
    return tuple(pair for pair in attributes_of(path) if pair[0] == ACL)


def widest_mode_in(folder: Path) -> int:
    """Return the permissions that the folder's default ACL lets a new file have."""
    acl = dict(attributes_of(folder)).get(_DEFAULT_ACL)
    if acl is None:
        return 0o7777
    allowed: dict[int, int] = {tag: bits for tag, bits, _ in struct.iter_unpack("<HHI", bytes.fromhex(acl)[4:])}
    return 0o7700 | allowed.get(_MASK, allowed[_GROUP]) << 3 | allowed[_OTHERS]


def put_attributes(path: Path, attributes: Attributes) -> None:
    """Give a new file these attributes, and no ACL that it merely inherited from its folder.

    An ACL that cannot be set is an error, because without it the mode would open the file to its whole group.
    """
    if sys.platform != "linux":
        return
    present = dict(attributes_of(path))
    for name in present.keys() & _ACLS:
        os.removexattr(path, name)
        del present[name]
    # An ACL comes last, since it may take away our leave to set the others.
    for name, value in sorted(attributes, key=lambda pair: pair[0] == ACL):
        try:
            if present.get(name) != value:
                os.setxattr(path, name, bytes.fromhex(value))
        except OSError as error:
            if name.startswith("system.") or error.errno not in _NOT_OURS_TO_SET:
                raise OSError(error.errno, f"{name} cannot be kept: {error.strerror}", str(path)) from None
