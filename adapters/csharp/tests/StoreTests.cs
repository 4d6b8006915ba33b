// Typed fields, lists, presence and the saved copy.
using System;
using System.Collections.Generic;
using System.Linq;
using static FDSync.Tests.Kit;

namespace FDSync.Tests
{
    static class StoreTests
    {
        static readonly Schema Schema = new Schema();
        static readonly Kind Card = Schema.Kind("Card"), Cursor = Schema.PresenceKind("Cursor");
        static readonly Field<string> Title = Card.Text("TITLE");
        static readonly Field<long> Rank = Card.Integer("RANK");
        static readonly NumberField Votes = Card.Sum("VOTES");
        static readonly ListField Place = Card.List("PLACE");
        static readonly Field<Vec2> At = Cursor.Value<Vec2>("AT", FieldFlags.Realtime);
        static readonly GameInfo Board = new GameInfo("board 1", Schema);
        static readonly Options Room = new Options().With(Option.RoomSeats, 0).With(Option.RoomStoreBytes, 1 << 20).With(Option.RoomMaxValue, 4096);

        static Session HostBoard()
        {
            Setup setup = Host();
            setup.Options = Room;
            return Session.OpenStore(Board, setup);
        }

        static void Add(Store store, string card, string title)
        {
            store.Create(Card, card);
            store.Set(card, Title, title);
            store.Insert(card, Place, "todo");
            store.Commit(isUndoable: true);
        }

        public static void TypedFieldsListsAndUndoAreShared()
        {
            Session ann = HostBoard(), bob = Session.OpenStore(Board, Join(ann[Stat.Port], "bob", Room));
            var (titles, refusals) = (new List<string>(), new List<ErrorCode>());
            bob.Store.Changed += e =>
            {
                if (e.TryGet(Title, out string title)) titles.Add($"{e.Kind.Name} {e.Name}: {title}");
                if (e.Type == StoreEventType.Refused) refusals.Add(e.Error);
            };
            Run(() => bob[Stat.StoreLoadedPercent] == 100 && ann[Stat.StoreLoadedPercent] == 100, ann, bob);
            string essay = new string('\u00e9', 1000);
            Add(ann.Store, "milk", "Buy milk");
            Add(ann.Store, "\u00e4ggs", essay);
            Run(() => titles.Count == 2, ann, bob);
            Check(titles[0] == "Card milk: Buy milk" && bob.Store.Get("\u00e4ggs", Title) == essay);
            Check(bob.Store.List(Place, "todo").SequenceEqual(new[] { "milk", "\u00e4ggs" }));

            bob.Store.Merge("milk", Votes, 2);
            bob.Store.SetIfUnset("milk", Rank, long.MinValue);
            Check(bob.Store.Commit() != null);
            bob.Store.CompareAndSet("milk", Title, "Buy tea", "Buy more");
            bob.Store.Commit();
            Check(ann.Store.Undo());
            Run(() => refusals.Count == 1 && bob.Store.Objects(Card).Count == 1, ann, bob);
            Check(refusals[0] == ErrorCode.CompareFailed && ann.Store.Get("milk", Votes) == 2 && ann.Store.Get("milk", Rank) == long.MinValue);
            bob.Store.CompareAndSet("milk", Title, "Buy milk", "Buy more");
            bob.Store.Unset("milk", Rank);
            bob.Store.Commit();
            Run(() => ann.Store.Get("milk", Title) == "Buy more", ann, bob);
            Check(!ann.Store.TryGet("milk", Rank, out _));

            Throws<ArgumentException>(() => ann.Store.Create(Card, new string('x', 33)), "32 bytes");
            Throws<FdsyncException>(() => ann.Store.Set("milk", Title, new string('x', 20000)), "at most");
            Throws<InvalidOperationException>(() => Card.Text("LATE"), "before");
            ann.Store.Set("absent", Title, "");
            Check(Throws<FdsyncException>(() => ann.Store.Commit()).Code == ErrorCode.NoSuchObject);
        }

        public static void TextAndIntegersAreWrittenAsPostcardDoes()
        {
            var schema = new Schema();
            Kind card = schema.Kind("Card");
            Field<byte[]> title = card.Bytes("TITLE"), rank = card.Bytes("RANK");
            Session ann = HostBoard(), raw = Session.OpenStore(new GameInfo("board 1", schema), Join(ann[Stat.Port], "bob", Room));
            Add(ann.Store, "a", "hi");
            ann.Store.Set("a", Rank, -300);
            ann.Store.Commit();
            Run(() => raw.Store.TryGet("a", rank, out _), ann, raw);
            Check(BitConverter.ToString(raw.Store.Get("a", title)) == "02-68-69" && BitConverter.ToString(raw.Store.Get("a", rank)) == "D7-04");
            raw.Store.Set("a", title, new byte[] { 200 });
            raw.Store.Commit();
            Run(() => !ann.Store.TryGet("a", Title, out _), ann, raw);
        }

        sealed class Voter : Game<int>
        {
            public override GameInfo Info => Board;

            public override void Step(Frame frame)
            {
                if (frame.Id == 5) frame.Emit(1, 0);
            }
        }

        public static void AnEffectThatBothPlayersCommitCountsOnceAndTheStoreCanBeSaved()
        {
            Session ann = Session.Open(new Voter(), Host().With(Option.RoomStoreBytes, 1 << 16));
            Session bob = Session.Open(new Voter(), Join(ann[Stat.Port], "bob"));
            int committed = 0;
            foreach (Session session in new[] { ann, bob })
            {
                session.EffectConfirmed += e =>
                {
                    session.Store.Create(Card, "a");
                    session.Store.Merge("a", Votes, 1);
                    committed += session.Store.CommitEffect(e) == null ? 0 : 1;
                };
                session.Ready();
            }
            Run(() => committed == 2 && ann[Stat.StoreSettled] + bob[Stat.StoreSettled] == 2 && bob.Store.Contains(Card, "a"), ann, bob);
            Check(bob.Store.Get("a", Votes) == 1 && bob.Store.SaveCopy("votes.store"));
            Session other = Session.OpenStore(Board, Setup.Offline());
            other.Store.Load("votes.store");
            Run(() => other.Store.Get("a", Votes) == 1, other);
        }

        public static void MovingCursorsMakeNoGarbage()
        {
            Session ann = HostBoard(), bob = Session.OpenStore(Board, Join(ann[Stat.Port], "bob", Room));
            Run(() => bob.Store.User == "bob", ann, bob);
            bob.Store.Create(Cursor, "bob");
            (int moves, int round, List<string> users) = (0, 0, new List<string>());
            ann.Store.Changed += e => moves += e.TryGet(At, out _) && e.Name == "bob" ? 1 : 0;
            Check(Garbage(100, () =>
            {
                bob.Store.Set(bob.Store.User, At, new Vec2(round++, 1));
                bob.Store.Commit();
                bob.Wait();
                Check(ann.Update() && bob.Update());
                foreach (string user in ann.Store.Objects(Cursor, users)) ann.Store.Get(user, At);
            }) == 0);
            Check(moves > 10 && ann.Store.OwnerOf(Cursor, "bob") == "bob");
            bob.Dispose();
            Run(() => !ann.Store.Contains(Cursor, "bob"), ann);
        }

        public static void WhatIsWrittenOfflineOutlastsTheSessionAndAKilledServer()
        {
            using var server = new StockServer("boards");
            Session Open(string user)
            {
                Setup setup = Join(server.Port, user, Room);
                setup.SavedCopy = user + ".copy";
                return Session.OpenStore(Board, setup);
            }
            Session ann = Open("ann");
            Add(ann.Store, "milk", "");
            Run(() => ann[Stat.StoreSettled] == 1, ann);
            server.Kill();
            Add(ann.Store, "eggs", "");
            ann.Dispose();
            ann = Open("ann");
            Check(ann.Store.List(Place, "todo").Count == 2);
            server.Start();
            Session bob = Open("bob");
            Run(() => bob.Store.List(Place, "todo").SequenceEqual(new[] { "milk", "eggs" }), ann, bob);
        }
    }
}
