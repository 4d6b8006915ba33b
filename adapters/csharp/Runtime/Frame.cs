// What a game sees of one logic frame.
using System;

namespace FDSync
{
    /// <summary>One logic frame. It is valid only during the call that it is passed to.</summary>
    public sealed unsafe partial class Frame
    {
        internal FdsyncFrame* Lent;

        internal Frame() { }

        internal FdsyncFrame* Raw => Lent != null ? Lent : throw new InvalidOperationException("The frame is over.");

        /// <summary>Its number: 0 in Start.</summary>
        public int Id => (int)Raw->id;

        /// <summary>Logic frames a second.</summary>
        public int Rate => (int)Raw->rate;

        /// <summary>The seats whose players are in the match.</summary>
        public Seats Seats => new Seats(Raw->seats);

        /// <summary>Those who enter the match in this frame, or return to it. In Start, everyone.</summary>
        public Seats Joined => new Seats(Raw->joined);

        /// <summary>Those of Joined who are the user that had their seat last in this match.</summary>
        public Seats Returned => new Seats(Raw->returned);

        /// <summary>Those who were in the frame before and are not in this one.</summary>
        public Seats Left => new Seats(Raw->left);

        /// <summary>Random numbers from the match's seed, the frame and its inputs, so nobody can know them ahead.</summary>
        public FrameRng Random => new FrameRng(this, false);

        /// <summary>Random numbers from the seed and the frame alone, so a misprediction does not change them.</summary>
        public FrameRng SteadyRandom => new FrameRng(this, true);

        /// <summary>What a seat holds, or all zero if it is not in the match.</summary>
        public T Input<T>(int seat) where T : unmanaged
        {
            T input;
            Native.Check(Native.fdsync_frame_input(Raw, (uint)seat, &input, (nuint)Plain<T>.Size, null));
            return input;
        }

        /// <summary>The buttons that went down for a seat in this frame.</summary>
        public uint Taps(int seat)
        {
            uint taps;
            Native.Check(Native.fdsync_frame_input(Raw, (uint)seat, null, 0, &taps));
            return taps;
        }

        /// <summary>What a seat of Joined readied up with, or all zero.</summary>
        public T Choice<T>(int seat) where T : unmanaged
        {
            T choice;
            Native.Check(Native.fdsync_frame_choice(Raw, (uint)seat, &choice, (nuint)Plain<T>.Size));
            return choice;
        }

        /// <summary>One of the commands that land in this frame, counted from 0. False past the last.</summary>
        public bool TryGetCommand(int index, out int seat, out Payload command)
        {
            (uint sender, FdsyncBytes bytes) = (0, default);
            bool isThere = Native.Check(Native.fdsync_frame_command(Raw, (nuint)index, &sender, &bytes));
            seat = (int)sender;
            command = new Payload(bytes);
            return isThere;
        }

        /// <summary>
        /// Tells the game loop of a sound or the like, once, however often the frame is simulated. Make the
        /// key from what happened and to whom. A world's effect has up to 47 bytes.
        /// </summary>
        public void Emit<T>(ulong key, T effect) where T : unmanaged =>
            Native.Check(Native.fdsync_frame_emit(Raw, key, &effect, (nuint)Plain<T>.Size));

        /// <summary>Makes this the last frame of the match.</summary>
        public void End() => Native.Check(Native.fdsync_frame_end(Raw, null, 0));

        /// <summary>Likewise, with an outcome for Session.MatchEnded.</summary>
        public void End<T>(T outcome) where T : unmanaged =>
            Native.Check(Native.fdsync_frame_end(Raw, &outcome, (nuint)Plain<T>.Size));
    }
}
