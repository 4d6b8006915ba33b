// What the game loop tells a session, and the figures that it reads.
namespace FDSync
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// Gives a local player's controls as they are now, on every rendered frame. What is held goes on while an
        /// input is missing. Taps has a bit for each button that went down since the last call.
        /// </summary>
        public void Input<T>(T held, uint taps = 0, int player = 0) where T : unmanaged =>
            Native.Check(Native.fdsync_input(Raw, (uint)player, &held, (nuint)Plain<T>.Size, taps));

        /// <summary>Queues an action that lands exactly once and in order. It returns the Key of its CommandLanded event.</summary>
        public ulong Command<T>(T command, int player = 0) where T : unmanaged
        {
            ulong id;
            Native.Check(Native.fdsync_command(Raw, (uint)player, &command, (nuint)Plain<T>.Size, &id));
            return id;
        }

        /// <summary>Likewise for bytes: up to 16 KiB.</summary>
        public ulong Command(byte[] command, int player = 0)
        {
            ulong id;
            fixed (byte* data = command) Native.Check(Native.fdsync_command(Raw, (uint)player, data, (nuint)command.Length, &id));
            return id;
        }

        /// <summary>Asks the room to pause the match for everyone, or to let it go on.</summary>
        public void SetPaused(bool isPaused) => Native.Check(Native.fdsync_set_paused(Raw, Native.Flag(isPaused)));

        /// <summary>Changes the input delay to between so many frames, as the round trip calls for.</summary>
        public void SetInputDelay(byte min, byte max) => Native.Check(Native.fdsync_set_input_delay(Raw, min, max));

        /// <summary>Has the next match go on from a saved state. Call it before Ready.</summary>
        public void StartFrom(byte[] state)
        {
            fixed (byte* data = state) Native.Check(Native.fdsync_start_from(Raw, data, (nuint)state.Length));
        }

        /// <summary>Leaves without waiting. Go on updating: events tell what could not be delivered.</summary>
        public void Leave() => Native.Check(Native.fdsync_leave(Raw));

        /// <summary>Has every later connection use this token, which must be for the same room and user.</summary>
        public void SetToken(string token)
        {
            fixed (byte* text = Native.Utf8(token)) Native.Check(Native.fdsync_set_token(Raw, text));
        }

        /// <summary>Records to a new file, and each later match to a numbered one. With null it stops.</summary>
        public void Record(string path)
        {
            fixed (byte* text = Native.Utf8(path)) Native.Check(Native.fdsync_record(Raw, text));
        }

        /// <summary>
        /// A world's entities to draw: the player's own first. In a replay they are blended so far from the update
        /// before to the last.
        /// </summary>
        public Entities Entities(float replayBlend = 1)
        {
            FdsyncEntity* first;
            nuint count;
            Native.Check(isReplay ? Native.fdsync_replay_entities(Raw, replayBlend, &first, &count) : Native.fdsync_entities(Raw, &first, &count));
            return entities.Renew(first, count);
        }

        /// <summary>Reads a figure.</summary>
        public long this[Stat stat]
        {
            get
            {
                ulong value;
                Native.Check(Native.fdsync_stat(Raw, (uint)stat, &value));
                return (long)value;
            }
        }
    }
}
