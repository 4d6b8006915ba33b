// Runs every test, and what the tests share. No test framework is needed.
using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

namespace FDSync.Tests
{
    static class Kit
    {
        // The `fdsync` command.
        public static string Command;

        public static void Check(bool holds, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
        {
            if (!holds) throw new Exception($"{file}:{line}: not true");
        }

        public static T Throws<T>(Action act, string words = "") where T : Exception
        {
            try { act(); }
            catch (T exception) when (exception.Message.Contains(words)) { return exception; }
            throw new Exception($"nothing threw {typeof(T).Name}");
        }

        // The limit only keeps a failure from hanging.
        public static void Until(Func<bool> holds)
        {
            for (var clock = Stopwatch.StartNew(); !holds(); Thread.Sleep(4))
            {
                if (clock.Elapsed.TotalSeconds > 120) throw new TimeoutException();
            }
        }

        public static void Run(Func<bool> isDone, params Session[] sessions) => Until(() =>
        {
            foreach (Session session in sessions)
            {
                if (!session.Update()) throw session.Error;
            }
            return isDone();
        });

        public static Setup Host(string user = "ann") => Setup.Host("127.0.0.1:0", "key", "den", user);

        public static Setup Join(long port, string user, Options options = null) =>
            Setup.Connect("127.0.0.1:" + port, Tokens.Mint("key", "den", user, options));

        // The bytes that this thread allocates in so many rounds, after as many to warm up.
        public static long Garbage(int rounds, Action round)
        {
            var count = (Func<long>)typeof(GC).GetMethod("GetAllocatedBytesForCurrentThread").CreateDelegate(typeof(Func<long>));
            for (int i = 0; i < rounds; i++) round();
            long before = count();
            for (int i = 0; i < rounds; i++) round();
            return count() - before;
        }

        static int Main(string[] args)
        {
            Command = args[0];
            Tokens.CreateKey("key");
            Type[] suites = { typeof(MathTests), typeof(GameTests), typeof(StoreTests), typeof(WorldTests), typeof(NetworkTests) };
            int failures = 0;
            foreach (MethodInfo test in suites.SelectMany(it => it.GetMethods(BindingFlags.Public | BindingFlags.Static)))
            {
                try
                {
                    test.Invoke(null, null);
                    Console.WriteLine("ok   " + test.Name);
                }
                catch (TargetInvocationException failure)
                {
                    failures++;
                    Console.WriteLine($"FAILED {test.Name}: {failure.InnerException}");
                }
                Handle.DisposeAll();
            }
            return failures;
        }
    }
}
