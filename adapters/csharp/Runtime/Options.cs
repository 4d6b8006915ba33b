// Settings of a room, its user and its client.
using System;
using System.Collections.Generic;

namespace FDSync
{
    /// <summary>Settings. Each call uses those that concern it, and of an option that is given twice the last counts.</summary>
    public sealed unsafe class Options
    {
        readonly List<FdsyncOption> all = new List<FdsyncOption>();

        public Options With(Option option, int value)
        {
            if (value < 0) throw new ArgumentOutOfRangeException(nameof(value), $"{option} cannot be negative.");
            all.Add(new FdsyncOption { key = (uint)option, value = (uint)value });
            return this;
        }

        public Options With(Option option, bool isOn = true) => With(option, isOn ? 1 : 0);

        public Options With(Pacing pacing) => With(Option.RoomPacing, (int)pacing);

        internal FdsyncOption* Describe(Scratch scratch, out nuint count)
        {
            count = (nuint)all.Count;
            return scratch.Array(all);
        }
    }
}
