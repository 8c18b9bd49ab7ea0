package blockedtime

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// place is what times are added up by. The programs write it, so its layout is fixed.
type place struct {
	Thread uint32
	Stack  int32 // in the map of kernel stacks; negative if there is none
	Name   [16]byte
}

// absence is a thread that is off the CPU. Its times are of the monotonic clock.
type absence struct {
	Place place
	Since uint64
	Woken uint64 // 0 while it is blocked
}

type total struct{ Blocked, RunQueue, Switches uint64 }

// Offsets in those types.
const (
	atThread, atStack, atName, atSince, atWoken, absenceSize = 0, 4, 8, 24, 32, 40
	atBlocked, atRunQueue, atSwitches, totalSize             = 0, 8, 16, 24
)

// taskLayout is where this kernel's task_struct has the fields that the programs read.
type taskLayout struct{ pid, exitState int32 }

var kernelTask = sync.OnceValues(func() (layout taskLayout, err error) {
	var task *btf.Struct
	spec, err := btf.LoadKernelSpec()
	if err == nil {
		err = spec.TypeByName("task_struct", &task)
	}
	if err != nil {
		return layout, fmt.Errorf("eBPF needs a kernel built with CONFIG_DEBUG_INFO_BTF, which has /sys/kernel/btf/vmlinux: %w", err)
	}
	if layout = (taskLayout{offsetOf(task, "pid"), offsetOf(task, "exit_state")}); layout.pid < 0 || layout.exitState < 0 {
		return layout, errors.New("eBPF needs the fields pid and exit_state, which this kernel's task_struct lacks")
	}
	return layout, nil
})

// offsetOf also looks in anonymous members, where a randomised layout puts the fields.
func offsetOf(s *btf.Struct, name string) int32 {
	for _, member := range s.Members {
		if member.Name == name {
			return int32(member.Offset.Bytes())
		}
		if inner, ok := member.Type.(*btf.Struct); ok && member.Name == "" {
			if offset := offsetOf(inner, name); offset >= 0 {
				return int32(member.Offset.Bytes()) + offset
			}
		}
	}
	return -1
}

// The programs' stack frame, and the registers that outlive calls.
const (
	frameKey     = -8
	frameAbsence = frameKey - absenceSize
	frameTotal   = frameAbsence - totalSize

	args, now, absent = asm.R6, asm.R7, asm.R8
)

func pointTo(register asm.Register, offset int32) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(register, asm.RFP), asm.Add.Imm(register, offset)}
}

// withKey calls a map's function with the key that is in the frame.
func withKey(function asm.BuiltinFunc, m *ebpf.Map) asm.Instructions {
	return append(pointTo(asm.R2, frameKey), asm.LoadMapPtr(asm.R1, m.FD()), function.Call())
}

// readTask makes a 32-bit field of the task in one of the tracepoint's arguments the frame's key.
func readTask(argument int16, field int32) asm.Instructions {
	return append(pointTo(asm.R1, frameKey),
		asm.Mov.Imm(asm.R2, 4), asm.LoadMem(asm.R3, args, 8*argument, asm.DWord), asm.Add.Imm(asm.R3, field), asm.FnProbeReadKernel.Call())
}

func labelled(label string, code asm.Instructions) asm.Instructions {
	code[0] = code[0].WithSymbol(label)
	return code
}

func start() asm.Instructions { return asm.Instructions{asm.Mov.Reg(args, asm.R1)} }

func exit() asm.Instructions {
	return labelled("exit", asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()})
}

// onWakeup is for sched_wakeup(task): the thread's blocking ends, and its wait for a core begins.
func (t *Tracer) onWakeup(task taskLayout) []asm.Instructions {
	return []asm.Instructions{
		start(), readTask(0, task.pid), withKey(asm.FnMapLookupElem, t.absent),
		{
			asm.JEq.Imm(asm.R0, 0, "exit"),
			asm.Mov.Reg(absent, asm.R0),
			asm.LoadMem(asm.R1, absent, atWoken, asm.DWord),
			asm.JNE.Imm(asm.R1, 0, "exit"),
			asm.FnKtimeGetNs.Call(),
			asm.StoreMem(absent, atWoken, asm.R0, asm.DWord),
		},
		exit(),
	}
}

// onLeave is the first half for sched_switch(preempted, previous, next), which runs as the previous thread.
func (t *Tracer) onLeave(task taskLayout) []asm.Instructions {
	return []asm.Instructions{
		start(),
		{
			asm.FnGetCurrentPidTgid.Call(),
			asm.StoreMem(asm.RFP, frameAbsence+atThread, asm.R0, asm.Word),
			asm.RSh.Imm(asm.R0, 32),
			asm.StoreMem(asm.RFP, frameKey, asm.R0, asm.Word),
		},
		withKey(asm.FnMapLookupElem, t.processes),
		{asm.JEq.Imm(asm.R0, 0, "arrive")},
		// A thread's last switch starts no wait.
		readTask(1, task.exitState),
		{
			asm.LoadMem(asm.R1, asm.RFP, frameKey, asm.Word),
			asm.LoadMem(asm.R2, asm.RFP, frameAbsence+atThread, asm.Word),
			asm.StoreMem(asm.RFP, frameKey, asm.R2, asm.Word),
			asm.JEq.Imm(asm.R1, 0, "alive"),
		},
		withKey(asm.FnMapDeleteElem, t.absent),
		{asm.Ja.Label("arrive")},
		labelled("alive", pointTo(asm.R1, frameAbsence+atName)),
		{
			asm.Mov.Imm(asm.R2, 16),
			asm.FnGetCurrentComm.Call(),
			asm.FnKtimeGetNs.Call(),
			asm.StoreMem(asm.RFP, frameAbsence+atSince, asm.R0, asm.DWord),
			// A preempted thread is ready at once, and needs no stack.
			asm.StoreMem(asm.RFP, frameAbsence+atWoken, asm.R0, asm.DWord),
			asm.StoreImm(asm.RFP, frameAbsence+atStack, noStack, asm.Word),
			asm.LoadMem(asm.R1, args, 0, asm.DWord),
			asm.JNE.Imm(asm.R1, 0, "store"),
			asm.StoreMem(asm.RFP, frameAbsence+atWoken, asm.R1, asm.DWord),
			asm.Mov.Reg(asm.R1, args),
			asm.LoadMapPtr(asm.R2, t.stacks.FD()),
			asm.Mov.Imm(asm.R3, 0),
			asm.FnGetStackid.Call(),
			asm.StoreMem(asm.RFP, frameAbsence+atStack, asm.R0, asm.Word),
		},
		labelled("store", pointTo(asm.R3, frameAbsence)),
		{asm.Mov.Imm(asm.R4, int32(ebpf.UpdateAny))},
		withKey(asm.FnMapUpdateElem, t.absent),
	}
}

// onArrive is the second half: if the next thread was known to be absent, that time goes to its place's total.
// A place is of one thread, which only one core switches to at a time, so nothing needs to be atomic.
func (t *Tracer) onArrive(task taskLayout) []asm.Instructions {
	findTotal := func() asm.Instructions {
		return asm.Instructions{asm.LoadMapPtr(asm.R1, t.totals.FD()), asm.Mov.Reg(asm.R2, absent), asm.FnMapLookupElem.Call()}
	}
	add := func(field int16, value asm.Register) asm.Instructions {
		return asm.Instructions{asm.LoadMem(asm.R5, asm.R0, field, asm.DWord), asm.Add.Reg(asm.R5, value), asm.StoreMem(asm.R0, field, asm.R5, asm.DWord)}
	}
	return []asm.Instructions{
		labelled("arrive", readTask(2, task.pid)), withKey(asm.FnMapLookupElem, t.absent),
		{asm.JEq.Imm(asm.R0, 0, "exit"), asm.Mov.Reg(absent, asm.R0), asm.FnKtimeGetNs.Call(), asm.Mov.Reg(now, asm.R0)},
		findTotal(),
		{
			asm.JNE.Imm(asm.R0, 0, "add"),
			asm.StoreMem(asm.RFP, frameTotal+atBlocked, asm.R0, asm.DWord),
			asm.StoreMem(asm.RFP, frameTotal+atRunQueue, asm.R0, asm.DWord),
			asm.StoreMem(asm.RFP, frameTotal+atSwitches, asm.R0, asm.DWord),
		},
		pointTo(asm.R3, frameTotal),
		{asm.LoadMapPtr(asm.R1, t.totals.FD()), asm.Mov.Reg(asm.R2, absent), asm.Mov.Imm(asm.R4, int32(ebpf.UpdateNoExist)), asm.FnMapUpdateElem.Call()},
		findTotal(),
		{
			asm.JEq.Imm(asm.R0, 0, "forget"), // the map is full, which Stop reports
			asm.LoadMem(asm.R1, absent, atSince, asm.DWord).WithSymbol("add"),
			asm.LoadMem(asm.R2, absent, atWoken, asm.DWord),
			// Nothing wakes a thread that gave way while it was ready to run.
			asm.JGE.Reg(asm.R2, asm.R1, "split"),
			asm.Mov.Reg(asm.R2, asm.R1),
			asm.JGE.Reg(now, asm.R2, "ordered").WithSymbol("split"),
			asm.Mov.Reg(now, asm.R2),
			asm.Sub.Reg(now, asm.R2).WithSymbol("ordered"),
			asm.Sub.Reg(asm.R2, asm.R1),
			asm.Mov.Imm(asm.R1, 1),
		},
		add(atBlocked, asm.R2), add(atRunQueue, now), add(atSwitches, asm.R1),
		labelled("forget", withKey(asm.FnMapDeleteElem, t.absent)),
		exit(),
	}
}
