module allotter.example/fleet

go 1.19
