// A set of seats.
namespace FDSync
{
    /// <summary>A set of the seats 0 to 31. foreach goes through it in order, with no garbage.</summary>
    public readonly struct Seats
    {
        public Seats(uint bits) => Bits = bits;

        /// <summary>Bit N stands for seat N.</summary>
        public uint Bits { get; }

        public int Count
        {
            get
            {
                int count = 0;
                for (uint rest = Bits; rest != 0; rest &= rest - 1) count++;
                return count;
            }
        }

        public bool Contains(int seat) => (uint)seat < 32 && (Bits >> seat & 1) != 0;

        public Enumerator GetEnumerator() => new Enumerator(this);

        public struct Enumerator
        {
            readonly Seats seats;

            internal Enumerator(Seats seats) => (this.seats, Current) = (seats, -1);

            public int Current { get; private set; }

            public bool MoveNext()
            {
                do Current++; while (Current < 32 && !seats.Contains(Current));
                return Current < 32;
            }
        }
    }
}
