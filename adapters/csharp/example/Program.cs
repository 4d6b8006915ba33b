// A tug of war between two bots who meet by a code, on a server of `fdsync serve --open`.
using System;
using FDSync;

if (args.Length is not (2 or 3))
{
    Console.Error.WriteLine("Usage: Example SERVER NAME [CODE]");
    return 2;
}

// This belongs in a test. It takes a moment, and finds most causes of a desync.
Determinism.Check(() => new Tug(), move => move.Input(move.Random % 2 == 0));

var tug = new Tug();
Setup setup = args.Length == 2 ? Setup.CreateRoom(args[0], args[1]) : Setup.JoinRoom(args[0], args[1], args[2]);
using var session = Session.Open(tug, setup);

bool hasEnded = false;
session.Connected += e => Console.WriteLine($"the code is {session.Code}");
session.EffectPredicted += e => Console.WriteLine($"seat {e.Data.As<int>()} heaves");
session.MatchEnded += e =>
{
    hasEnded = true;
    Console.WriteLine(e.Data.Length > 0 ? $"seat {e.Data.As<int>()} won in frame {e.Frame}" : "it was cut short");
};
session.Ready();

var bot = new Random();
while (!hasEnded && session.Update())
{
    // A real game draws tug.State here, and reads a button.
    if (session.Status == Status.Playing) session.Input(bot.Next(4) > 0);
    session.Wait(); // A display's vsync would do.
}
if (!hasEnded) Console.Error.WriteLine(session.Error.Message);
return hasEnded ? 0 : 1;

struct Rope
{
    public Fixed Middle;
}

sealed class Tug : Game<Rope>
{
    public override GameInfo Info => "tug 1";

    public override void Step(Frame frame)
    {
        foreach (int seat in frame.Seats)
        {
            if (!frame.Input<bool>(seat)) continue;
            Fixed pull = frame.Random.Between(0, 1);
            State.Middle += seat == 0 ? -pull : pull;
            if (frame.Id % 60 == 0) frame.Emit((ulong)(frame.Id + seat), seat);
        }
        if (State.Middle.Abs() > 20 || frame.Id == 5 * frame.Rate) frame.End(State.Middle < 0 ? 0 : 1);
    }
}
