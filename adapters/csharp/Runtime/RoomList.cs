// The listed rooms of a lobby service, or of the hosts on a LAN.
using System.Collections.Generic;

namespace FDSync
{
    /// <summary>A room that has been found.</summary>
    public sealed class ListedRoom
    {
        /// <summary>What to join it with at a lobby service.</summary>
        public string Code { get; internal set; }

        /// <summary>On a LAN, its host's IP:PORT.</summary>
        public string Address { get; internal set; }

        /// <summary>On a LAN, the name that a token must have.</summary>
        public string Room { get; internal set; }

        public Dictionary<string, string> Properties { get; } = new Dictionary<string, string>();
        public int Seats { get; internal set; }
        public int FreeSeats { get; internal set; }
        public bool IsPlaying { get; internal set; }
    }

    /// <summary>A search for the rooms of an IGame, of a WorldRules, or of an app's GameInfo.</summary>
    public sealed unsafe class RoomList : Handle
    {
        RoomList(object of, Setup setup, bool isLan)
        {
            var subject = new Subject(of);
            using var scratch = new Scratch();
            try
            {
                FdsyncSetup described = setup.Describe(subject, scratch);
                void* opened;
                Native.Check(isLan ? Native.fdsync_find_rooms(&described, &opened) : Native.fdsync_list_rooms(&described, &opened));
                Adopt(opened);
            }
            finally { subject.Binding.Free(); }
        }

        /// <summary>Asks a lobby service for up to 50 rooms that have all these properties.</summary>
        public static RoomList AtLobby(object game, string server, params (string Name, string Value)[] filter)
        {
            Setup setup = Setup.Search(server);
            foreach (var (name, value) in filter) setup.Properties[name] = value;
            return new RoomList(game, setup, false);
        }

        /// <summary>Keeps looking for hosts with Option.RoomListed, at an address such as "255.255.255.255:7777".</summary>
        public static RoomList OnLan(object game, string broadcast) => new RoomList(game, Setup.Search(broadcast), true);

        /// <summary>The rooms, or null until a lobby service has answered. It never waits.</summary>
        public List<ListedRoom> Poll()
        {
            FdsyncListedRoom* first;
            nuint count;
            if (!Native.Check(Native.fdsync_poll_rooms(Raw, &first, &count))) return null;
            var rooms = new List<ListedRoom>();
            for (FdsyncListedRoom* it = first; it < first + count; it++)
            {
                var room = new ListedRoom
                {
                    Code = Native.Text(it->code),
                    Address = Native.Text(it->address),
                    Room = Native.Text(it->room),
                    Seats = (int)it->seats,
                    FreeSeats = (int)it->free_seats,
                    IsPlaying = it->is_playing != 0,
                };
                for (nuint i = 0; i < it->property_count; i++)
                {
                    room.Properties[Native.Text(it->properties[i].name)] = Native.Text(it->properties[i].value);
                }
                rooms.Add(room);
            }
            return rooms;
        }

        private protected override ErrorCode Free(void* handle) => Native.fdsync_free_rooms(handle);
    }
}
