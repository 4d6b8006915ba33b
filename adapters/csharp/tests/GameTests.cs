// Frame sync, its mistakes and its garbage.
using System;
using System.Collections.Generic;
using System.IO;
using static FDSync.Tests.Kit;

namespace FDSync.Tests
{
    struct Track
    {
        public Vec2 Ann, Bob;
        public int Commands, Choice;
    }

    class Race : Game<Track>
    {
        public Action<Frame> Also;

        public override GameInfo Info => "race 1";

        public override void Start(Frame frame) => State.Choice = frame.Choice<int>(0);

        public override void Step(Frame frame)
        {
            foreach (int seat in frame.Seats)
            {
                ref Vec2 runner = ref seat == 0 ? ref State.Ann : ref State.Bob;
                runner += Vec2.FromAngle(frame.Random.NextAngle()) * frame.Input<sbyte>(seat) / 16;
                if (frame.Taps(seat) != 0) frame.Emit((ulong)frame.Id, seat);
            }
            for (int i = 0; frame.TryGetCommand(i, out _, out Payload command); i++) State.Commands += command.As<int>();
            Also?.Invoke(frame);
        }
    }

    static class GameTests
    {
        struct Padded
        {
            public byte Small;
            public int Large;
        }

        sealed class Forgetful : IGame
        {
            readonly List<int> history = new List<int>();
            int sum;

            public GameInfo Info => "forgetful 1";
            public void Start(Frame frame) => sum = 0;
            public void Save(StateWriter state) => state.Write(sum);
            public void Load(StateReader state) => sum = state.Read<int>();

            public void Step(Frame frame)
            {
                history.Add(frame.Id);
                sum += history.Count;
            }
        }

        static Session Alone(IGame game)
        {
            Session session = Session.Open(game, Setup.Offline().With(Option.RoomSeats, 1));
            session.Ready(7);
            return session;
        }

        public static void EventsTellOfEffectsAndTheOutcomeAndTheReplayAgrees()
        {
            Race live = new Race(), again = new Race();
            foreach (Race race in new[] { live, again })
            {
                race.Also = frame =>
                {
                    if (race.State.Commands == 5) frame.End(frame.Id);
                };
            }
            Session session = Alone(live);
            session.Record("race.fdsr");
            (int effects, int outcome) = (0, 0);
            session.MatchStarted += e => session.Input((sbyte)3, taps: 1);
            session.EffectConfirmed += e =>
            {
                effects++;
                session.Command(5);
            };
            session.MatchEnded += e => outcome = e.Data.As<int>();
            Run(() => outcome > 0, session);
            Check(effects == 1 && outcome == session.Frame && live.State.Choice == 7 && live.State.Ann != default);
            Check(session.TryGetPlayer(0, out Player player) && player.Name == "offline" && !session.TryGetPlayer(1, out _));
            Check(session.PreviousState.Read<Track>().Commands == 0);
            byte[] saved = session.SaveConfirmedState();
            session.Dispose();
            Throws<ObjectDisposedException>(() => session.Update());

            Session replay = Session.Open(again, Setup.Replay("race.fdsr"));
            while (replay.Update()) { }
            Check(again.State.Ann == live.State.Ann && replay.Frame == outcome);
            replay.Seek(1);
            Check(replay.Frame == 1 && again.State.Commands == 0);

            var resumed = new Race();
            Session next = Session.Open(resumed, Setup.Offline().With(Option.RoomSeats, 1));
            next.StartFrom(saved);
            next.Ready();
            Run(() => next.Frame > 0, next);
            Check(resumed.State.Commands == 5);
        }

        public static void AnExceptionInTheGameComesOutOfUpdateAndEndsTheSession()
        {
            Frame kept = null;
            Session session = Alone(new Race { Also = frame => (kept = frame).Emit(1, new Padded { Small = 1, Large = 2 }) });
            Check(Throws<ArgumentException>(() => Run(() => false, session), "padding").StackTrace.Contains("Step"));
            Check(!session.Update() && session.Error.Code == ErrorCode.Game && session.Error.Message.Contains("padding"));
            Throws<InvalidOperationException>(() => kept.Taps(0), "over");

            session = Session.Open(new Race(), Setup.Offline().With(Option.RoomSeats, 1));
            session.StartFrom(new byte[3]);
            session.Ready();
            Throws<EndOfStreamException>(() => Run(() => false, session));
            Check(session.Error.Code == ErrorCode.Load);
        }

        public static void ASessionCannotBeUsedFromItsGameAndCanBeDisposedFromItsEvents()
        {
            var race = new Race();
            Session session = Alone(race);
            race.Also = _ => Check(Throws<FdsyncException>(session.Dispose).Code == ErrorCode.Busy);
            Run(() => session.Frame > 2, session);
            session.Event += e =>
            {
                Throws<InvalidOperationException>(() => session.Update(), "events");
                session.Dispose();
                Check(e.Message == "");
            };
            session.SetPaused(true);
            Until(() => !session.Update());
            Check(session.IsDisposed && !session.HasState);
        }

        public static void MistakesAreNamed()
        {
            Throws<FdsyncException>(() => Session.Open(new Race(), Setup.Offline().With(Option.RoomRate, 5)), "rate must be");
            Check(Throws<FdsyncException>(() => Session.Open(new Race(), Setup.Connect("127.0.0.1:1", "?"))).Code == ErrorCode.Token);
            Throws<ArgumentException>(() => Tokens.Mint("key", "den", "a\0b"), "zero");
            Throws<ArgumentOutOfRangeException>(() => Setup.Offline().With(Option.RoomSeats, -1));
        }

        public static void TheCheckerPassesASoundGameAndFindsAFieldThatIsNotSaved()
        {
            void Play(Move move)
            {
                Check(move.Game == null == (move.Frame == 0));
                move.Input((sbyte)move.Random);
                move.Command(1);
                if (move.Seat == 1 && move.Frame < 10) move.BeAbsent();
            }
            Check(Determinism.Check(() => new Race(), Play, frames: 200) == 200);
            Throws<FdsyncException>(() => Determinism.Check(() => new Forgetful(), null), "differs after a rollback");
            Throws<DivideByZeroException>(() => Determinism.Check(() => new Race { Also = frame => frame.End(1 / (frame.Id - 1)) }, null));
        }

        public static void ASteadyFrameMakesNoGarbageThroughRollbacksAndEvents()
        {
            Session ann = Session.Open(new Race(), Host().With(Option.ClientInputDelay, 0));
            Session bob = Session.Open(new Race(), Join(ann[Stat.Port], "bob").With(Option.ClientInputDelay, 0));
            (int effects, int round) = (0, 0);
            ann.EffectConfirmed += e => effects += 1 + e.Data.As<int>();
            ann.Ready();
            bob.Ready();
            Run(() => bob.ConfirmedFrame > 5, ann, bob);
            Check(Garbage(100, () =>
            {
                ann.Wait();
                bob.Input((sbyte)round++, taps: (uint)round % 2);
                bob.Command(1);
                Check(ann.Update() && bob.Update() && ann.TryGetPlayer(1, out _) && ann[Stat.RttMicros] >= 0);
                ann.PreviousState.Read<Track>();
            }) == 0);
            Check(effects > 0 && ann[Stat.Rollbacks] > 0);
            Check(Garbage(1, () => GC.KeepAlive(new byte[100])) >= 100);
        }
    }
}
