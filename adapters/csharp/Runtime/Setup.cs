// How a session gets into its room.
using System.Collections.Generic;
using System.Linq;

namespace FDSync
{
    /// <summary>How a session gets into its room. Begin with one of the static methods.</summary>
    public sealed unsafe class Setup
    {
        uint way;
        string server, token, room, user, keyFile, code, replay;

        Setup() { }

        public Options Options { get; set; } = new Options();

        /// <summary>What a room that is created says of itself, or what a RoomList looks for: up to 8, of 256 bytes in all.</summary>
        public Dictionary<string, string> Properties { get; } = new Dictionary<string, string>();

        /// <summary>
        /// A file that keeps this client's copy of the store, so that it can be edited offline. Use one for each
        /// room and user.
        /// </summary>
        public string SavedCopy { get; set; }

        /// <summary>A folder whose database keeps the store of a hosted or offline room.</summary>
        public string Storage { get; set; }

        /// <summary>A folder in which a game's session saves a report of each desync.</summary>
        public string DesyncFolder { get; set; }

        /// <summary>The file with the key that a guest is known by. By default it is in the user's data folder.</summary>
        public string IdentityFile { get; set; }

        /// <summary>Where a host listens, or a guest would if it took over.</summary>
        public string Listen { get; set; }

        /// <summary>Where the other players of a room that migrates reach this one, as through a forwarded port.</summary>
        public string Advertise { get; set; }

        /// <summary>For a host: a game's session that has lost its host, whose state and store the new room starts from.</summary>
        public Session SuccessorOf { get; set; }

        /// <summary>Plays with no socket. Every seat, of up to 8, is a local player's.</summary>
        public static Setup Offline() => new Setup { way = Native.WAY_OFFLINE };

        /// <summary>Joins the room that a token names. The server is HOST:PORT, or a ws:// or wss:// URL.</summary>
        public static Setup Connect(string server, string token) =>
            new Setup { way = Native.WAY_CONNECT, server = server, token = token };

        /// <summary>Likewise for one who has the room's key, such as a host who comes back as a guest.</summary>
        public static Setup Connect(string server, string keyFile, string room, string user) =>
            new Setup { way = Native.WAY_CONNECT, server = server, keyFile = keyFile, room = room, user = user };

        /// <summary>Runs the room in this process, at a UDP address such as "[::]:7777".</summary>
        public static Setup Host(string listen, string keyFile, string room, string user) =>
            new Setup { way = Native.WAY_HOST, Listen = listen, keyFile = keyFile, room = room, user = user };

        /// <summary>Opens a room as a guest. The server is HOST:PORT#KEY, as `fdsync serve --open` prints it.</summary>
        public static Setup CreateRoom(string server, string name) =>
            new Setup { way = Native.WAY_CREATE_ROOM, server = server, user = name };

        /// <summary>Takes a seat in the room that has a code.</summary>
        public static Setup JoinRoom(string server, string name, string code) =>
            new Setup { way = Native.WAY_JOIN_ROOM, server = server, user = name, code = code };

        /// <summary>Joins others who want the same game with the same options.</summary>
        public static Setup QuickMatch(string server, string name) =>
            new Setup { way = Native.WAY_QUICK_MATCH, server = server, user = name };

        /// <summary>Opens a recording, and stops before its first frame.</summary>
        public static Setup Replay(string path) => new Setup { way = Native.WAY_REPLAY, replay = path };

        internal static Setup Search(string server) => new Setup { server = server };

        internal bool IsReplay => way == Native.WAY_REPLAY;

        public Setup With(Option option, int value)
        {
            Options.With(option, value);
            return this;
        }

        public Setup With(Option option, bool isOn = true) => With(option, isOn ? 1 : 0);

        public Setup With(Pacing pacing) => With(Option.RoomPacing, (int)pacing);

        internal FdsyncSetup Describe(Subject subject, Scratch scratch)
        {
            var properties = Properties.Select(it => new FdsyncProperty { name = scratch.Text(it.Key), value = scratch.Text(it.Value) });
            var setup = new FdsyncSetup
            {
                size = (uint)sizeof(FdsyncSetup),
                way = way,
                options = Options.Describe(scratch, out nuint count),
                option_count = count,
                server = scratch.Text(server),
                token = scratch.Text(token),
                listen = scratch.Text(Listen),
                advertise = scratch.Text(Advertise),
                key_file = scratch.Text(keyFile),
                room = scratch.Text(room),
                user = scratch.Text(user),
                code = scratch.Text(code),
                identity_file = scratch.Text(IdentityFile),
                properties = scratch.Array(properties.ToList()),
                property_count = (nuint)Properties.Count,
                replay = scratch.Text(replay),
                saved_copy = scratch.Text(SavedCopy),
                storage = scratch.Text(Storage),
                desync_folder = scratch.Text(DesyncFolder),
                successor_of = SuccessorOf == null ? null : SuccessorOf.Raw,
            };
            subject.Describe(ref setup, scratch);
            return setup;
        }
    }
}
