// Package budget shares an agent's memory among named accounts, and asks those
// that can to spill to disk when another needs room.
package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// A spiller is busy only while it handles one batch, so only a stuck one reaches this timeout.
const busyTimeout = 10 * time.Second

// Spiller frees about want bytes and Releases them. It neither allocates nor
// waits for a lock, which is why spilling cannot deadlock: if it has something
// to spill but is in use, it says busy.
type Spiller func(want int64) (freed int64, busy bool)

// Budget is a number of bytes to share. It is safe for concurrent use.
type Budget struct {
	mu          sync.Mutex
	limit, used int64
	accounts    []*Account // only ever appended to
}

// Account is one named user of a budget.
type Account struct {
	budget      *Budget
	name        string
	spill       Spiller
	bytes, peak int64
}

// Use is what an account holds. Slashes in the name make a tree.
type Use struct {
	Name        string
	Bytes, Peak int64
}

// New returns a budget of limit bytes; with 0 it only counts.
func New(limit int64) *Budget { return &Budget{limit: limit} }

// Account opens an account. Spill is nil if its data must stay in memory.
func (b *Budget) Account(name string, spill Spiller) *Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	account := &Account{budget: b, name: name, spill: spill}
	b.accounts = append(b.accounts, account)
	return account
}

// Uses lists the accounts in the order opened.
func (b *Budget) Uses() []Use {
	b.mu.Lock()
	defer b.mu.Unlock()
	uses := make([]Use, len(b.accounts))
	for i, account := range b.accounts {
		uses[i] = Use{account.name, account.bytes, account.peak}
	}
	return uses
}

// Release gives bytes back.
func (a *Account) Release(bytes int64) { a.take(-bytes) }

// take reserves bytes if they fit, and otherwise says how many are lacking.
func (a *Account) take(bytes int64) (lacking int64) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes > 0 && b.limit > 0 && b.used+bytes > b.limit {
		return b.used + bytes - b.limit
	}
	b.used += bytes
	a.bytes += bytes
	a.peak = max(a.peak, a.bytes)
	return 0
}

// Grow reserves bytes for an account that can do without them by spilling its
// own data. It takes only from one that holds clearly more, so shares even out.
func (a *Account) Grow(bytes int64) bool {
	lacking := a.take(bytes)
	if lacking == 0 {
		return true
	}
	a.budget.mu.Lock()
	largest, most := a, a.bytes+2*bytes
	for _, other := range a.budget.accounts {
		if other.spill != nil && other.bytes > most {
			largest, most = other, other.bytes
		}
	}
	a.budget.mu.Unlock()
	if largest == a {
		return false
	}
	largest.spill(lacking)
	return a.take(bytes) == 0
}

// Reserve gets bytes that the account cannot do without, asking every spiller
// in turn. A caller that holds a spiller's lock passes that spiller's work as
// own, which may be nil otherwise. The error is an *Exhausted.
func (a *Account) Reserve(bytes int64, own func(want int64) (freed int64)) error {
	var waited time.Duration
	for {
		lacking := a.take(bytes)
		if lacking == 0 {
			return nil
		}
		freed, busy := a.budget.spill(lacking)
		if freed < lacking && own != nil {
			freed += own(lacking - freed)
		}
		if freed > 0 {
			continue
		}
		if !busy || waited > busyTimeout {
			if a.take(bytes) == 0 { // another's spill may have made room meanwhile
				return nil
			}
			return &Exhausted{Account: a.name, Wanted: bytes, Limit: a.budget.limit, Uses: a.budget.Uses()}
		}
		time.Sleep(time.Millisecond)
		waited += time.Millisecond
	}
}

func (b *Budget) spill(want int64) (freed int64, busy bool) {
	b.mu.Lock()
	accounts := b.accounts
	b.mu.Unlock()
	for _, account := range accounts {
		if account.spill != nil && freed < want {
			more, inUse := account.spill(want - freed)
			freed, busy = freed+more, busy || inUse
		}
	}
	return freed, busy
}

// Exhausted is a need that no spilling could meet.
type Exhausted struct {
	Account       string
	Wanted, Limit int64
	Uses          []Use
}

func (e *Exhausted) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "the agent's memory budget of %s has no room for %s more of %q, and nothing is left to spill: "+
		"raise the component's memory.budget or resources.memory, or give it more replicas",
		size(e.Limit), size(e.Wanted), e.Account)
	writeTree(&text, e.Uses, "\n  ")
	return text.String()
}

// writeTree lists the largest first, with parents including their children.
func writeTree(text *strings.Builder, uses []Use, indent string) {
	var parents []string
	sums, children := map[string]int64{}, map[string][]Use{}
	for _, use := range uses {
		parent, child, nested := strings.Cut(use.Name, "/")
		if _, seen := sums[parent]; !seen {
			parents = append(parents, parent)
		}
		sums[parent] += use.Bytes
		if nested {
			children[parent] = append(children[parent], Use{Name: child, Bytes: use.Bytes})
		}
	}
	slices.SortStableFunc(parents, func(a, b string) int { return cmp.Compare(sums[b], sums[a]) })
	for _, parent := range parents {
		fmt.Fprintf(text, "%s%s: %s", indent, parent, size(sums[parent]))
		writeTree(text, children[parent], indent+"  ")
	}
}

func size(bytes int64) string { return metric.Bytes.Format(float64(bytes)) }
