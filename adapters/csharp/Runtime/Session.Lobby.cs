// Who is in a room, and what players ask of its lobby.
namespace FDSync
{
    /// <summary>Who has a seat.</summary>
    public readonly struct Player
    {
        internal Player(string user, string name, bool isConnected, bool isReady) =>
            (User, Name, IsConnected, IsReady) = (user, name, isConnected, isReady);

        /// <summary>The user in their token. A guest's is an id.</summary>
        public string User { get; }

        /// <summary>What to call them.</summary>
        public string Name { get; }

        /// <summary>False while the seat is only held for them.</summary>
        public bool IsConnected { get; }

        public bool IsReady { get; }
    }

    public sealed unsafe partial class Session
    {
        readonly NameCache names = new NameCache();

        /// <summary>The code of a guest's room, or null until the server has answered.</summary>
        public string Code
        {
            get
            {
                byte* code = stackalloc byte[(int)Native.CODE_SIZE];
                return Native.Check(Native.fdsync_room_code(Raw, code, Native.CODE_SIZE)) ? names.Get(code) : null;
            }
        }

        /// <summary>Where the room is now, as IP:PORT. Null offline, and for a room that is reached by its code.</summary>
        public string HostAddress
        {
            get
            {
                byte* text = stackalloc byte[(int)Native.ADDRESS_SIZE];
                return Native.Check(Native.fdsync_host_address(Raw, text, Native.ADDRESS_SIZE)) ? names.Get(text) : null;
            }
        }

        /// <summary>False if the seat is free.</summary>
        public bool TryGetPlayer(int seat, out Player player)
        {
            FdsyncPlayer raw;
            player = default;
            if (!Native.Check(Native.fdsync_player(Raw, (uint)seat, &raw))) return false;
            byte* name = stackalloc byte[(int)Native.NAME_SIZE];
            bool isNamed = !isReplay && Native.Check(Native.fdsync_player_name(Raw, (uint)seat, name, Native.NAME_SIZE));
            player = new Player(names.Get(raw.user), names.Get(isNamed ? name : raw.user), raw.is_connected != 0, raw.is_ready != 0);
            return true;
        }

        /// <summary>What a seat's player has chosen, or all zero.</summary>
        public T ChoiceOf<T>(int seat) where T : unmanaged
        {
            FdsyncPlayer raw;
            return Native.Check(Native.fdsync_player(Raw, (uint)seat, &raw)) ? new Payload(raw.choice).As<T>() : default;
        }

        /// <summary>Readies the first local player for the next match, which starts when everyone is ready.</summary>
        public void Ready() => Native.Check(Native.fdsync_ready(Raw, 0, null, 0));

        /// <summary>Likewise for any local player, with a choice of up to 63 bytes.</summary>
        public void Ready<T>(T choice, int player = 0) where T : unmanaged =>
            Native.Check(Native.fdsync_ready(Raw, (uint)player, &choice, (nuint)Plain<T>.Size));

        /// <summary>Shows the others a choice, and leaves the player not ready.</summary>
        public void Choose<T>(T choice, int player = 0) where T : unmanaged =>
            Native.Check(Native.fdsync_choose(Raw, (uint)player, &choice, (nuint)Plain<T>.Size));

        public void Unready() => Native.Check(Native.fdsync_unready(Raw));

        /// <summary>Asks for a seat for one more local player.</summary>
        public void AddPlayer<T>(T choice) where T : unmanaged =>
            Native.Check(Native.fdsync_add_player(Raw, &choice, (nuint)Plain<T>.Size));

        /// <summary>As the room's owner, starts a match with whoever is connected.</summary>
        public void StartNow() => Native.Check(Native.fdsync_start_now(Raw));

        /// <summary>As the room's owner, keeps newcomers out or lets them in again.</summary>
        public void SetLocked(bool isLocked) => Native.Check(Native.fdsync_set_locked(Raw, Native.Flag(isLocked)));

        /// <summary>Ends the room that this session hosts, where disposing it would hand it over.</summary>
        public void CloseRoom() => Native.Check(Native.fdsync_close_room(Raw));

        /// <summary>Changes what a guest is called.</summary>
        public void SetName(string name)
        {
            fixed (byte* text = Native.Utf8(name)) Native.Check(Native.fdsync_set_name(Raw, text));
        }

        /// <summary>As the host or the owner, removes a user and keeps them out. False if the host has no such guest.</summary>
        public bool Kick(string user)
        {
            fixed (byte* text = Native.Utf8(user)) return Native.Check(Native.fdsync_kick(Raw, text));
        }

        /// <summary>As the host, lets a user come back. False if they were not kept out.</summary>
        public bool LiftKick(string user)
        {
            fixed (byte* text = Native.Utf8(user)) return Native.Check(Native.fdsync_lift_kick(Raw, text));
        }
    }
}
