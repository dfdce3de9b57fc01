// Runs five tasks on a node that holds two at a time, through cgo.
package main

// #cgo pkg-config: allotter
// #include <allotter.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"log"
	"runtime"
	"time"
	"unsafe"
)

// The text of an error belongs to the thread that made the call.
func must(call func() C.allotter_code) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if call() != C.ALLOTTER_CODE_OK {
		log.Fatal(C.GoString(C.allotter_error()))
	}
}

func main() {
	const tasks = 5
	start := time.Now()
	now := func() C.uint64_t { return C.uint64_t(time.Since(start)) }

	var engine, node, app, ask C.uint64_t
	must(func() C.allotter_code { return C.allotter_start(nil, &engine) })
	defer C.allotter_stop(engine)

	name := C.CString("node-1")
	defer C.free(unsafe.Pointer(name))
	machine := C.allotter_node_spec{name: name, size: C.allotter_size{memory_mb: 8192, milli_cpu: 4000}}
	must(func() C.allotter_code { return C.allotter_add_node(engine, &machine, &node) })
	must(func() C.allotter_code { return C.allotter_submit(engine, &C.allotter_app_spec{}, now(), &app) })
	wanted := C.allotter_ask_spec{count: tasks, size: C.allotter_size{memory_mb: 4096, milli_cpu: 1000}}
	must(func() C.allotter_code { return C.allotter_ask(engine, app, &wanted, now(), &ask) })

	events := make([]C.allotter_event, 1024)
	for done := 0; done < tasks; {
		var count C.size_t
		must(func() C.allotter_code { return C.allotter_wait(engine, 0, C.uint64_t(time.Second)) })
		must(func() C.allotter_code { return C.allotter_pass(engine, 0, now(), nil) })
		must(func() C.allotter_code { return C.allotter_events(engine, 0, &events[0], C.size_t(len(events)), &count) })
		for _, event := range events[:count] {
			switch event.kind {
			case C.ALLOTTER_KIND_GRANTED:
				fmt.Printf("granted %d MB\n", event.memory_mb)
				go func(container C.uint64_t) {
					time.Sleep(10 * time.Millisecond)
					must(func() C.allotter_code { return C.allotter_release(engine, &container, 1, nil) })
				}(event.container)
			case C.ALLOTTER_KIND_RELEASED:
				done++
			}
		}
	}
}
