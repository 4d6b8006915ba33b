// The determinism checker.
using System;

namespace FDSync
{
    /// <summary>Says what one seat does in one frame of a check.</summary>
    public delegate void MoveScript(Move move);

    /// <summary>One seat in one frame. One in which the player joins, such as frame 0, carries only their choice.</summary>
    public readonly unsafe ref struct Move
    {
        readonly FdsyncMove* raw;

        internal Move(FdsyncMove* raw) => this.raw = raw;

        public int Frame => (int)raw->frame;
        public int Seat => (int)raw->seat;

        /// <summary>Seeded random bits to pick a move with.</summary>
        public ulong Random => raw->random;

        /// <summary>The game before the frame, to read only. Null before frame 0.</summary>
        public IGame Game => raw->world == null ? null : (IGame)Binding.Of(raw->world).Target;

        /// <summary>Leaves the player out of this frame.</summary>
        public void BeAbsent() => raw->is_present = 0;

        public void Input<T>(T held, uint taps = 0) where T : unmanaged =>
            Native.Check(Native.fdsync_move_input(raw, &held, (nuint)Plain<T>.Size, taps));

        public void Command<T>(T command) where T : unmanaged =>
            Native.Check(Native.fdsync_move_command(raw, &command, (nuint)Plain<T>.Size));

        public void Choose<T>(T choice) where T : unmanaged =>
            Native.Check(Native.fdsync_move_choose(raw, &choice, (nuint)Plain<T>.Size));
    }

    /// <summary>Finds game logic that would desync. Call it from a test.</summary>
    public static unsafe class Determinism
    {
        /// <summary>
        /// Plays a game straight through, and the same moves again: in a second instance, with rollbacks, and
        /// from snapshots. It throws FdsyncException with the first frame and offsets that differ, and
        /// otherwise returns the last frame that it checked.
        /// </summary>
        public static int Check(Func<IGame> create, MoveScript play, int frames = 1000, int seats = 2, int rate = 60, ulong seed = 0)
        {
            if (frames < 1) throw new ArgumentOutOfRangeException(nameof(frames));
            var maker = new GameMaker { Create = create, Play = play };
            var binding = new Binding(maker, new Fault());
            using var scratch = new Scratch();
            try
            {
                var check = new FdsyncCheck
                {
                    size = (uint)sizeof(FdsyncCheck),
                    frames = (uint)frames,
                    seed = seed,
                    game = Callbacks.Describe(maker.Info(), null, scratch),
                    user = binding.Pointer,
                    create = Callbacks.CreatePointer,
                    destroy = Callbacks.DestroyPointer,
                    play = Callbacks.PlayPointer,
                    options = new Options().With(Option.RoomSeats, seats).With(Option.RoomRate, rate).Describe(scratch, out nuint count),
                    option_count = count,
                };
                uint last;
                ErrorCode result = Native.fdsync_check(&check, &last);
                binding.Fault.ThrowIfAny();
                Native.Check(result);
                return (int)last;
            }
            finally { binding.Free(); }
        }
    }
}
