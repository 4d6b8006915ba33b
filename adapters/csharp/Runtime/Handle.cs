// Something of the library's that must be freed.
using System;
using System.Collections.Generic;

namespace FDSync
{
    /// <summary>A session, a server or a search. Use it from one thread at a time.</summary>
    public abstract unsafe class Handle : IDisposable
    {
        static readonly List<Handle> Open = new List<Handle>();

        void* raw;

        // The library's threads must not call into a domain that has gone, as when Unity reloads scripts.
        static Handle()
        {
            AppDomain.CurrentDomain.DomainUnload += (_, __) => DisposeAll();
            AppDomain.CurrentDomain.ProcessExit += (_, __) => DisposeAll();
        }

        private protected Handle() { }

        public bool IsDisposed => raw == null;

        internal void* Raw => raw != null ? raw : throw new ObjectDisposedException(GetType().Name);

        /// <summary>
        /// Disposes all that are open and not in a call, the newest first. Unloading the domain or ending the
        /// process does so too.
        /// </summary>
        public static void DisposeAll()
        {
            Handle[] all;
            lock (Open) all = Open.ToArray();
            for (int i = all.Length - 1; i >= 0; i--) all[i].TryDispose();
        }

        private protected void Adopt(void* opened)
        {
            raw = opened;
            lock (Open) Open.Add(this);
        }

        private protected abstract ErrorCode Free(void* handle);

        private protected virtual bool PutsOffDispose() => false;

        private protected virtual void Freed() { }

        /// <summary>A session first delivers what it has accepted, which takes a round trip and at most a few seconds.</summary>
        public void Dispose() => Native.Check(TryDispose());

        ErrorCode TryDispose()
        {
            if (raw == null || PutsOffDispose()) return ErrorCode.Ok;
            ErrorCode result = Free(raw);
            if (result == ErrorCode.Busy) return result;
            raw = null;
            lock (Open) Open.Remove(this);
            Freed();
            return result;
        }
    }
}
