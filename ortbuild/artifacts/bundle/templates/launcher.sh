#!/bin/sh
# Starts the app with its own Python. Written by ortbuild.
self=$0
while [ -L "$self" ]; do
    link=$(readlink -- "$self") || exit
    case $link:$self in
        /*:*) self=$link ;;
        *:*/*) self=${self%/*}/$link ;;
        *) self=$link ;;
    esac
done
case $self in
    */*) home=${self%/*} ;;
    *) home=. ;;
esac
home=$(CDPATH='' cd -P -- "${home:-/}" && pwd) || exit
@FIND_PYTHON@
# exec, so that signals and the exit code are the app's own. The emulator is set for proofs under qemu.
exec ${ORTBUILD_EMULATOR:+"$ORTBUILD_EMULATOR"} "$python" -I -B "$home/@START@" "$@"
