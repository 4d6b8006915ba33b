// What a game of frame sync supplies.
using System;

namespace FDSync
{
    /// <summary>What two clients must share to be in one room. A string converts to it.</summary>
    public sealed class GameInfo
    {
        /// <summary>The name has the version too, as in "race 2". The hash is of maps and tables that the rules use.</summary>
        public GameInfo(string name, Schema schema = null, ulong assetsHash = 0)
        {
            Name = name ?? throw new ArgumentNullException(nameof(name));
            (Schema, AssetsHash) = (schema ?? new Schema(), assetsHash);
        }

        public string Name { get; }
        public Schema Schema { get; }
        public ulong AssetsHash { get; }

        public static implicit operator GameInfo(string name) => new GameInfo(name);
    }

    /// <summary>Something that can be saved and loaded.</summary>
    public interface ISaved
    {
        /// <summary>Writes all that Step reads. It may be called twice in a row.</summary>
        void Save(StateWriter state);

        /// <summary>Replaces all of that. Throw to refuse the state.</summary>
        void Load(StateReader state);
    }

    /// <summary>
    /// A game that every player simulates. Its methods run inside Session.Update. An exception in one ends
    /// the session, and Update throws it.
    /// </summary>
    public interface IGame : ISaved
    {
        GameInfo Info { get; }

        /// <summary>Makes the state that of frame 0, whatever it was.</summary>
        void Start(Frame frame);

        /// <summary>
        /// Advances by one frame, depending on nothing but the state and the frame. It runs again after a
        /// misprediction.
        /// </summary>
        void Step(Frame frame);
    }

    /// <summary>A game whose state is one struct.</summary>
    public abstract class Game<TState> : IGame where TState : unmanaged
    {
        public TState State;

        public abstract GameInfo Info { get; }

        /// <summary>The state has been cleared.</summary>
        public virtual void Start(Frame frame) { }

        public abstract void Step(Frame frame);

        void IGame.Start(Frame frame)
        {
            State = default;
            Start(frame);
        }

        void ISaved.Save(StateWriter state) => state.Write(State);

        void ISaved.Load(StateReader state) => State = state.Read<TState>();
    }
}
