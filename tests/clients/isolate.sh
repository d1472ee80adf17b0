#!/bin/sh
# usage: isolate.sh CLIENTS_DIR RUN_DIR COMMAND...      (Linux, as root)
#
# Runs COMMAND as the unprivileged user "dev" with an empty environment, inside
#   - a network namespace that has only loopback,
#   - a PID namespace (whatever the client leaves running ends with COMMAND),
#   - a private root holding only /usr, a made-up /etc (so no machine-wide client
#     settings are read) and:
#       /home/dev    = RUN_DIR/home     CLIENTS_DIR, read-only and in its own place
#       /opt/out     = RUN_DIR/out      /opt/driver  = this folder (read-only)
set -eu
if [ "${1:-}" != --inside ]; then
    exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        unshare --net --mount --pid --uts --ipc --fork --kill-child \
        sh "$(realpath "$0")" --inside "$@"
fi
clients=$(realpath "$2"); mkdir -p "$3"; run=$(realpath "$3"); shift 3
root=$run/root
ip link set lo up
hostname devbox
mkdir -p "$root" "$run/home/shop" "$run/out"
chown -R 1000:1000 "$run/home" "$run/out"
mount -t tmpfs -o mode=755 none "$root"
cd "$root"
mkdir -p usr etc/alternatives etc/ssl/certs dev/pts dev/shm proc tmp home/dev ".$clients" opt/driver opt/out old
chmod 1777 tmp dev/shm
readonly_bind() { mount --bind "$1" "$2"; mount -o remount,bind,ro "$2"; }
readonly_bind /usr usr
readonly_bind /etc/alternatives etc/alternatives
readonly_bind "$clients" ".$clients"
readonly_bind "$(dirname "$0")" opt/driver
for d in bin sbin lib lib64; do ln -s "usr/$d" "$d"; done
mount --bind "$run/home" home/dev
mount --bind "$run/out" opt/out
mount -t proc proc proc
for d in null zero full random urandom tty; do touch "dev/$d"; mount --bind "/dev/$d" "dev/$d"; done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx; ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
cp "$clients/node/ssl/cacert.pem" etc/ssl/certs/ca-certificates.crt  # Copilot won't start without CA roots
printf 'root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/bash\n' > etc/passwd
printf 'root:x:0:\ndev:x:1000:\n' > etc/group
printf '127.0.0.1 localhost devbox\n::1 localhost\n' > etc/hosts
pivot_root . old
umount -l /old
cd /home/dev/shop
exec setpriv --reuid 1000 --regid 1000 --clear-groups env -i \
    HOME=/home/dev USER=dev SHELL=/bin/bash LANG=C.UTF-8 TERM=xterm-256color \
    PYTHONDONTWRITEBYTECODE=1 CLIENTS="$clients" PATH="$clients/product/bin:$clients/node/bin:/usr/bin:/bin" "$@"
