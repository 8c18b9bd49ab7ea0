package impair

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// device is the replica's interface on the run's network.
type device struct {
	netlink.Link
	split bool
}

// findDevice returns the first interface that has an address other machines can reach, and those addresses.
func findDevice() (*device, []netip.Addr, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, nil, fmt.Errorf("listing the network interfaces: %w", err)
	}
	for _, link := range links {
		assigned, err := netlink.AddrList(link, netlink.FAMILY_ALL)
		if err != nil {
			return nil, nil, fmt.Errorf("listing the addresses of %s: %w", link.Attrs().Name, err)
		}
		var addresses []netip.Addr
		for _, each := range assigned {
			if address, _ := netip.AddrFromSlice(each.IP); each.IP.IsGlobalUnicast() {
				addresses = append(addresses, address.Unmap())
			}
		}
		if len(addresses) > 0 && link.Attrs().Flags&net.FlagLoopback == 0 {
			return &device{Link: link}, addresses, nil
		}
	}
	return nil, nil, errors.New("no network interface has an address")
}

func (d *device) mtu() uint32 { return uint32(d.Attrs().MTU) }

// splitSegments makes the kernel send packets no larger than the MTU, or as it did at first.
func (d *device) splitSegments(on bool) error {
	if on == d.split {
		return nil
	}
	segments := int(d.Attrs().GSOMaxSegs)
	if on {
		segments = 1
	}
	if err := netlink.LinkSetGSOMaxSegs(d.Link, segments); err != nil {
		return fmt.Errorf("setting gso_max_segs of %s: %w", d.Attrs().Name, err)
	}
	d.split = on
	return nil
}
