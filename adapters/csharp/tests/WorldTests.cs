// State sync, on a host and on a server.
using System;
using System.Threading;
using static FDSync.Tests.Kit;

namespace FDSync.Tests
{
    sealed class Lane : World, ISaved, IKeepsRecords, IDisposable
    {
        public const uint Clock = 10, Hidden = 11, Bullet = 12;
        public const long Fire = -1, Break = -2;
        public static int Alive;

        static readonly Schema Schema = new Schema();
        public static readonly Field<string> Shooter = Schema.Kind("Shot").Text("BY", FieldFlags.Room);
        public static readonly WorldRules Rules = WorldRules.Of(new GameInfo("lane 1", Schema), () => new Lane(), Predict);

        readonly float[] x = new float[2];
        readonly int[] purse = new int[2];
        readonly string[] users = new string[2];
        int frames, shooter = -1;
        bool isBroken;

        Lane() => Interlocked.Increment(ref Alive);

        static Entity Shot => new Entity { Id = Bullet, SpawnKey = 7, Parent = 0, Offset = (0, 2, 0) };

        static void Predict(Frame frame)
        {
            Entities group = frame.Group();
            if (group.Count == 0) return;
            Entity own = group[0];
            own.X += frame.Input<sbyte>(frame.OwnSeat) / 8f;
            frame.Move(own, group.Data<int>(0));
            if (frame.TryGetCommand(0, out _, out Payload command) && command.As<long>() == Fire) frame.Spawn(Shot);
        }

        public override void Step(Frame frame)
        {
            frames++;
            foreach (int it in frame.Seats) x[it] += frame.Input<sbyte>(it) / 8f;
            if (!frame.TryGetCommand(0, out int seat, out Payload command)) return;
            long given = command.As<long>();
            if (given == Fire) (shooter, purse[seat]) = (seat, purse[seat] + 1);
            else if (given == Break) isBroken = true;
            else
            {
                Entities seen = frame.SeenBy(seat, given);
                for (int i = 0; i < seen.Count; i++)
                {
                    if (seen[i].Id == Clock) frame.EmitOf(1, Clock, frames - seen[i].Values.B);
                }
            }
        }

        public override void Publish(Publisher publisher)
        {
            if (isBroken) throw new NotSupportedException("the lane broke");
            for (uint seat = 0; seat < 2; seat++) publisher.Add(new Entity { Id = seat, X = x[seat] }, purse[seat]);
            publisher.Add(new Entity { Id = Clock, X = 9000, IsAlwaysVisible = true, Values = (0, frames, 0, 0) });
            publisher.Add(new Entity { Id = Hidden });
            if (shooter >= 0) publisher.Add(Shot);
        }

        public override Sight SightOf(int seat) => Sight.Of((uint)seat, 1000);
        public override bool MaySee(int seat, uint entity) => entity != Hidden;
        public override bool Predicts(int seat, uint entity) => entity == Bullet && seat == shooter;
        public override void Welcome(int seat, string user) => users[seat] = user;

        public override void VisitStore(Store store)
        {
            if (shooter < 0 || store.Contains(Shooter.Kind, "first")) return;
            store.Create(Shooter.Kind, "first");
            store.Set("first", Shooter, users[shooter]);
            store.Commit();
        }

        public void Save(StateWriter state)
        {
            state.Write(x, 2);
            state.Write(frames);
        }

        public void Load(StateReader state)
        {
            state.Read(x, 2);
            frames = state.Read<int>();
        }

        public void SaveUser(int seat, StateWriter record) => record.Write(purse[seat]);
        public void LoadUser(int seat, StateReader record) => purse[seat] = record?.Read<int>() ?? 100;
        public void Dispose() => Interlocked.Decrement(ref Alive);
    }

    static class WorldTests
    {
        static Options Room(int seats) => new Options().With(Pacing.StateSync).With(Option.RoomSeats, seats).With(Option.RoomStoreBytes, 4096);

        static Entity? Find(Session session, uint id)
        {
            Entities all = session.Entities();
            for (int i = 0; i < all.Count; i++)
            {
                if (all[i].Id == id) return all[i];
            }
            return null;
        }

        static float? ClockOf(Session session) => Find(session, Lane.Clock)?.Values.B;

        static int PurseOf(Session session) => session.Entities().Count > 0 ? session.Entities().Data<int>(0) : -1;

        public static void AGuestPredictsAHostedWorldWithNoGarbage()
        {
            Setup setup = Host();
            setup.Options = Room(2);
            Session ann = Session.Open(Lane.Rules, setup), bob = Session.Open(Lane.Rules, Join(ann[Stat.Port], "bob", Room(2)));
            (float age, bool isMatched) = (0, false);
            bob.EffectConfirmed += e => age = e.Data.As<float>();
            bob.Event += e => isMatched |= e.Type == SessionEventType.EntityMatched;
            ann.Ready();
            bob.Ready();
            Run(() => ClockOf(bob) > 20, ann, bob);
            Check(Garbage(40, () =>
            {
                bob.Wait();
                bob.Input((sbyte)1);
                Check(ann.Update() && bob.Update() && Find(bob, Lane.Hidden) == null && bob.Entities()[0].IsOwn);
            }) == 0);
            Check(Find(ann, 1)?.X > 0 && Find(bob, 1)?.X > Find(ann, 1)?.X);
            Throws<InvalidOperationException>(() =>
            {
                Entities stale = bob.Entities();
                bob.Entities();
                stale.Data<int>(0);
            });

            bob.Command(Lane.Fire);
            Run(() => bob.Entities().Count > 0 && isMatched && bob.Store.Get("first", Lane.Shooter) == "bob", ann, bob);
            Check(Find(bob, Lane.Bullet)?.Y == 2 && Find(bob, Lane.Bullet)?.IsPredicted == true);
            bob.Command(bob[Stat.ViewTime]);
            Run(() => age > 1, ann, bob);

            ann.Command(Lane.Break);
            Throws<NotSupportedException>(() => Run(() => false, ann), "broke");
            Until(() => !bob.Update());
            Check(bob.Error.Code == ErrorCode.Closed);
            ann.Dispose();
            Check(Lane.Alive == 0);
        }

        public static void AServedWorldAndItsRecordsOutliveTheServer()
        {
            Server Serve(long at) => new Server(new ServerSetup("127.0.0.1:" + at, "key") { World = Lane.Rules, Storage = "lanes" });
            Server server = Serve(0);
            long port = server[ServerStat.Port];
            Session ann = Session.Open(Lane.Rules, Join(port, "ann", Room(1)));
            ann.Ready();
            Run(() => PurseOf(ann) == 100, ann);
            ann.Command(Lane.Fire);
            Run(() => PurseOf(ann) == 101 && ClockOf(ann) > 60, ann);
            server.Suspend(5);
            Run(() => server.Poll()?.Type == ServerEventType.Stopped, ann);
            server.Dispose();
            Check(Lane.Alive == 0);
            float? before = ClockOf(ann);
            server = Serve(port);
            Run(() => ann[Stat.Takeovers] == 1 && ClockOf(ann) > before + 30 && PurseOf(ann) == 101, ann);

            ann.Command(Lane.Break);
            Until(() => !ann.Update());
            Until(() => server.Poll() is { Type: ServerEventType.RoomFailed } failed && failed.Message.Contains("the lane broke"));
            Check(server.TakeException() is NotSupportedException);
        }
    }
}
