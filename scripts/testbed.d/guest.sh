# shellcheck shell=bash disable=SC2154
# Debian's kernel in an emulated machine, for what the host's kernel may lack: netem and cgroup v2.
# The kernel is unpacked into the test bed, and never installed.

guest=$state/guest

guest_up() {
	apt_install qemu-system-x86 busybox-static kmod cpio
	if [[ ! -e $guest/vmlinuz ]]; then
		say "fetching the guest's kernel"
		locked apt logged apt apt_update
		logged guest guest_kernel
	fi
	[[ $guest/initramfs -nt $here/guest/init ]] || logged guest guest_initramfs
}

guest_kernel() {
	local package
	package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image-/ { print $2 }')
	rm -rf "$guest"
	mkdir -p "$guest"
	cd "$guest"
	apt-get download "$package"
	dpkg-deb -x ./*.deb kernel
	rm ./*.deb
	[[ -d kernel/lib ]] || ln -s usr/lib kernel/lib
	depmod -b kernel "${package#linux-image-}"
	cp kernel/boot/vmlinuz-* vmlinuz
}

# The first file system has only what it takes to mount the host's.
guest_initramfs() {
	local root=$guest/root version module
	version=$(ls "$guest/kernel/lib/modules")
	rm -rf "$root"
	mkdir -p "$root"/{bin,modules}
	cp /bin/busybox "$root/bin/"
	cp "$here/guest/init" "$root/"
	modprobe -d "$guest/kernel" -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			cp "$module" "$root/modules/"
			echo "${module##*/}" >>"$root/modules/order"
		done
	(cd "$root" && find . | cpio --quiet -o -H newc) >"$guest/initramfs.new"
	mv "$guest/initramfs.new" "$guest/initramfs"
}

guest_env() {
	[[ -e $guest/initramfs ]] || return 0
	emit PERFRUN_TEST_GUEST "$here/guest/run"
	emit PERFRUN_TEST_GUEST_FILES "$guest"
}
