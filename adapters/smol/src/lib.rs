//! FDSync over UDP on desktops: clients for game loops, hosts and a server.
