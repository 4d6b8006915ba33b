// A server in the program's own process.
using System;

namespace FDSync
{
    /// <summary>How to begin a server. It relays any game, as `fdsync serve` does.</summary>
    public sealed class ServerSetup
    {
        /// <summary>It listens at a UDP address such as "[::]:7777", and lets in tokens of the key.</summary>
        public ServerSetup(string listen, string keyFile) => (Listen, KeyFile) = (listen, keyFile);

        public string Listen { get; }
        public string KeyFile { get; }

        /// <summary>It simulates each room that plays this world.</summary>
        public WorldRules World { get; set; }

        /// <summary>It referees each room that plays the game that this makes. Those games run on any thread.</summary>
        public Func<IGame> Referee { get; set; }

        /// <summary>An address at which it takes WebSockets too.</summary>
        public string WebSocketListen { get; set; }

        /// <summary>A PEM file with a certificate chain, for those to be wss://.</summary>
        public string CertificateFile { get; set; }

        public string CertificateKeyFile { get; set; }

        /// <summary>A folder whose database keeps rooms, worlds and users' records.</summary>
        public string Storage { get; set; }

        /// <summary>A folder in which it records every match.</summary>
        public string Recordings { get; set; }

        /// <summary>Lets strangers in as guests. The file has the secret behind Server.LobbyKey, and is made if need be.</summary>
        public string LobbyKeyFile { get; set; }

        public Options Options { get; set; } = new Options();
    }

    /// <summary>Something that happened on a server. Its type says which members count.</summary>
    public sealed class ServerEvent
    {
        public ServerEventType Type { get; internal set; }
        public int Frame { get; internal set; }
        public string Room { get; internal set; }
        public string User { get; internal set; }
        public string Message { get; internal set; }

        /// <summary>A match's outcome as its referee has it.</summary>
        public byte[] Outcome { get; internal set; }
    }

    /// <summary>A server of many rooms, on threads of its own.</summary>
    public sealed unsafe class Server : Handle
    {
        readonly Fault fault = new Fault();
        readonly Binding world, referee;

        public Server(ServerSetup setup)
        {
            var maker = new GameMaker { Create = setup.Referee };
            (world, referee) = (new Binding(setup.World, fault), new Binding(maker, fault));
            using var scratch = new Scratch();
            void* opened = null;
            try
            {
                var described = new FdsyncServerSetup
                {
                    size = (uint)sizeof(FdsyncServerSetup),
                    listen = scratch.Text(setup.Listen),
                    key_file = scratch.Text(setup.KeyFile),
                    ws_listen = scratch.Text(setup.WebSocketListen),
                    certificate_file = scratch.Text(setup.CertificateFile),
                    certificate_key_file = scratch.Text(setup.CertificateKeyFile),
                    storage = scratch.Text(setup.Storage),
                    recordings = scratch.Text(setup.Recordings),
                    lobby_key_file = scratch.Text(setup.LobbyKeyFile),
                    world = setup.World == null ? null : Callbacks.Describe(setup.World, world.Pointer, scratch),
                    referee = setup.Referee == null ? null : Callbacks.Describe(maker.Info(), null, scratch),
                    user = referee.Pointer,
                    create = Callbacks.CreatePointer,
                    destroy = Callbacks.DestroyPointer,
                    options = setup.Options.Describe(scratch, out nuint count),
                    option_count = count,
                };
                Native.Check(Native.fdsync_server_open(&described, &opened));
            }
            finally
            {
                if (opened == null) Freed();
            }
            Adopt(opened);
        }

        /// <summary>The KEY of the address that guests use, HOST:PORT#KEY. Null with no LobbyKeyFile.</summary>
        public string LobbyKey
        {
            get
            {
                byte* key = stackalloc byte[(int)Native.ADDRESS_SIZE];
                return Native.Check(Native.fdsync_server_lobby_key(Raw, key, Native.ADDRESS_SIZE)) ? Native.Text(key) : null;
            }
        }

        public long this[ServerStat stat]
        {
            get
            {
                ulong value;
                Native.Check(Native.fdsync_server_stat(Raw, (uint)stat, &value));
                return (long)value;
            }
        }

        /// <summary>The next thing that has happened, or null. The server runs whether or not it is polled.</summary>
        public ServerEvent Poll()
        {
            FdsyncServerEvent it;
            return !Native.Check(Native.fdsync_server_poll_event(Raw, &it)) ? null : new ServerEvent
            {
                Type = it.type,
                Frame = (int)it.frame,
                Room = Native.Text(it.room),
                User = Native.Text(it.user),
                Message = Native.Text(it.message),
                Outcome = it.data.data == null ? null : new Payload(it.data).ToArray(),
            };
        }

        /// <summary>
        /// The first exception of a world or a referee since the last call, with its stack, or null. It has cost
        /// only its own room.
        /// </summary>
        public Exception TakeException() => fault.Take();

        /// <summary>Removes a user from a room, and keeps them out while it is open. False if it had no such user.</summary>
        public bool Kick(string room, string user)
        {
            fixed (byte* of = Native.Utf8(room), who = Native.Utf8(user)) return Native.Check(Native.fdsync_server_kick(Raw, of, who));
        }

        /// <summary>Closes each room when its match ends, or after so long. A Stopped event follows.</summary>
        public void Drain(uint seconds) => Native.Check(Native.fdsync_server_drain(Raw, seconds));

        /// <summary>Stops each match where it stands, for the next server with the same Storage and address. Wait for Stopped.</summary>
        public void Suspend(uint seconds) => Native.Check(Native.fdsync_server_suspend(Raw, seconds));

        private protected override ErrorCode Free(void* handle) => Native.fdsync_server_free(handle);

        private protected override void Freed()
        {
            world.Free();
            referee.Free();
        }
    }
}
