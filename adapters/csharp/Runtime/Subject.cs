// What a session is of: a game, a world or an app.
using System;

namespace FDSync
{
    internal sealed unsafe class Subject
    {
        public readonly GameInfo Info;
        public readonly Binding Binding;

        // It is an IGame, a WorldRules, or the GameInfo of an app.
        public Subject(object subject)
        {
            Info = (subject as IGame)?.Info ?? (subject as WorldRules)?.Info ?? subject as GameInfo
                ?? throw new ArgumentNullException(nameof(subject));
            Binding = new Binding(subject, new Fault());
        }

        public void Describe(ref FdsyncSetup setup, Scratch scratch)
        {
            if (Binding.Target is IGame) setup.game = Callbacks.Describe(Info, Binding.Pointer, scratch);
            else if (Binding.Target is WorldRules rules) setup.world = Callbacks.Describe(rules, Binding.Pointer, scratch);
            else
            {
                setup.app = scratch.Value(new FdsyncApp
                {
                    size = (uint)sizeof(FdsyncApp),
                    name = scratch.Text(Info.Name),
                    fields = Info.Schema.Describe(scratch, out nuint count),
                    field_count = count,
                });
            }
        }
    }
}
